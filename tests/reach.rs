//! Keys from a command, proxies, and private certificate authorities.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::support::*;

#[test]
fn a_key_from_a_command_is_used_and_kept_nowhere() {
    let world = World::new();
    world.configure("permission = 'unrestricted'\n[provider]\nkey_command = 'cat ~/vault'");
    world.create("s", &[]);
    assert_has(world.run(&["send", "--wait", "go"]).fails(1), "key_command gave no key");
    world.write(world.root.join("vault"), "key-from-vault\r\nlogin: me\n");
    assert_lacks(world.output("env"), "key-from-vault");
    assert_eq!(world.model.last().headers["authorization"], "Bearer key-from-vault");
    Ran::of(world.program("grep").args(["-r", "key-from-vault"]).arg(&world.home)).fails(1);
}

#[test]
fn a_project_cannot_name_a_key_command_or_a_profile_before_it_is_trusted() {
    let world = World::new();
    world.write(
        ".snaga/config.toml",
        "[provider]\nkey_command = 'touch ran'\n[models.scripted]\nkey_command = 'touch ran'",
    );
    world.model.script([say("ok")]);
    let ignored =
        "`provider.key_command`, `models.scripted.key_command` are ignored until you run `snaga trust`";
    assert_has(world.run(&["-p", "go"]).err, ignored);
    assert_eq!(world.model.last().headers["authorization"], "Bearer the-secret-key");
}

#[test]
fn a_request_goes_through_the_sessions_proxy() {
    let world = World::new();
    world.model.script([say("ok")]);
    let proxy = [
        ("HTTP_PROXY", world.model.url.trim_end_matches("/v1")),
        ("SNAGA_BASE_URL", "http://model.invalid/v1"),
    ];
    Ran::of(world.command(&["-p", "go"]).envs(proxy)).ok();
    assert_eq!(world.model.last().path, "http://model.invalid/v1/chat/completions");
}

#[test]
fn an_mcp_server_is_reached_through_the_sessions_proxy() {
    let world = World::new();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    world.configure("[mcp.far]\nurl = 'http://tools.invalid/mcp'");
    Ran::of(world.command(&["new", "-d"]).env("HTTP_PROXY", proxy.local_addr().unwrap().to_string())).ok();
    proxy.set_nonblocking(true).unwrap();
    let mut asked = None;
    eventually("the proxy is asked", || {
        asked = proxy.accept().ok();
        asked.is_some()
    });
    let line = BufReader::new(asked.unwrap().0).lines().next().unwrap().unwrap();
    assert_eq!(line, "POST http://tools.invalid/mcp HTTP/1.1");
}

/// Serves one answer over TLS, with a certificate from the authority in `ca.pem`.
fn serve_tls(world: &World) -> String {
    let script = "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2'
        $new -subj /CN=authority -keyout ca.key -out ca.pem &&
        $new -subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    Ran::of(world.program("sh").args(["-c", script])).ok();
    let chain = vec![CertificateDer::from_pem_file(world.project.join("cert.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(world.project.join("key.pem")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let config = Arc::new(builder.with_no_client_auth().with_single_cert(chain, key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let body =
            json!({"choices": [{"message": {"content": "in private"}, "finish_reason": "stop"}]}).to_string();
        for stream in listener.incoming().flatten() {
            let mut tls =
                rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), stream);
            let head = format!(
                "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\nconnection: close\r\ncontent-length: {}",
                body.len()
            );
            let _ = tls
                .read(&mut [0])
                .and_then(|_| write!(tls, "{head}\r\n\r\n{body}"))
                .and_then(|()| tls.read_to_end(&mut Vec::new()));
        }
    });
    url
}

#[test]
fn a_private_authority_is_trusted_once_it_is_named() {
    let world = World::new();
    let url = format!("provider.url={}", serve_tls(&world));
    let authority = world.project.join("ca.pem");
    let ask = |more: &[&str]| world.command(&[&["-p", "--fast", "go", "-c", &url], more].concat());
    assert_has(Ran::of(&mut ask(&[])).fails(1), "provider.ca_file names a private authority");
    assert_eq!(
        Ran::of(&mut ask(&["-c", &format!("provider.ca_file={}", authority.display())])).ok(),
        "in private\n"
    );
    assert_eq!(Ran::of(ask(&[]).env("SSL_CERT_FILE", &authority)).ok(), "in private\n");
}
