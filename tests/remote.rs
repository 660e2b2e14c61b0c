//! `--host`, against an sshd of the test's own.

use std::fs;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;

use crate::support::*;

const SSHD: &str = "/usr/sbin/sshd";

/// Two worlds: the one that the user sits at, which has no model, and the one with the broker.
struct Remote {
    near: World,
    far: World,
    ssh: String,
    connections: mpsc::Receiver<std::net::TcpStream>,
}

impl Remote {
    fn start() -> Option<Self> {
        let has_privsep_folder = !rustix::process::geteuid().is_root() || Path::new("/run/sshd").exists();
        can_run(Path::new(SSHD).exists() && has_privsep_folder, "an sshd").then_some(())?;
        let near = World::new();
        let far = World::new();
        let key = far.root.join("key");
        let config = far.root.join("sshd_config");
        Ran::of(far.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key)).ok();
        let key = key.display();
        let home = far.home.display();
        let url = &far.model.url;
        let project = far.project.display();
        // Its own HOME keeps the login scripts of whoever runs the tests out of it.
        let variables = format!(
            "SNAGA_HOME={home} SNAGA_BASE_URL={url} SNAGA_MODEL=far SNAGA_API_KEY=far-key HOME={project}"
        );
        let settings = format!(
            "HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM no\nPidFile none\nSetEnv {variables}\n"
        );
        fs::write(&config, settings).unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (accepted, connections) = mpsc::channel();
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let end = || Stdio::from(OwnedFd::from(stream.try_clone().unwrap()));
                let mut sshd = Command::new(SSHD)
                    .args(["-i", "-f"])
                    .arg(&config)
                    .stdin(end())
                    .stdout(end())
                    .stderr(Stdio::null())
                    .spawn()
                    .unwrap();
                std::thread::spawn(move || sshd.wait());
                let _ = accepted.send(stream);
            }
        });
        let ssh = format!(
            "ssh -F none -p {port} -i {key} -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -o LogLevel=error"
        );
        Some(Self { near, far, ssh, connections })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.near.command(&["--host", "127.0.0.1", "-C", "~"]);
        command.args(arguments).env("SNAGA_SSH", &self.ssh).env("SNAGA_REMOTE", env!("CARGO_BIN_EXE_snaga"));
        command
    }
}

#[test]
fn commands_run_against_the_far_broker_with_the_far_environment() {
    let Some(remote) = Remote::start() else { return };
    let run = |arguments: &[&str]| Ran::of(&mut remote.command(arguments));
    let far = &remote.far;
    run(&["broker", "status"]).fails(1);
    far.model.script([call("write_file", json!({"path": "there", "content": "x"})), say("from afar")]);
    assert_eq!(run(&["-p", "it's $HOME"]).ok(), "from afar\n");
    let request = far.model.last();
    assert_eq!(
        (request.said(), request.headers["authorization"].as_str()),
        (vec!["it's $HOME"], "Bearer far-key")
    );
    assert!(far.project.join("there").exists() && !remote.near.home.exists());
    assert_eq!(run(&["broker", "status", "--json"]).json()["pid"], far.broker_pid());
    assert_has(
        Ran::of(remote.command(&["ls"]).env("SNAGA_REMOTE", "no-such-snaga")).fails(1),
        "install snaga there",
    );
}

#[test]
fn a_file_is_uploaded_from_the_near_machine() {
    let Some(remote) = Remote::start() else { return };
    remote.near.write("notes.txt", "from here");
    [&["new", "-d"][..], &["send", "/upload notes.txt"]]
        .iter()
        .for_each(|arguments| drop(Ran::of(&mut remote.command(arguments)).ok()));
    assert_eq!(remote.far.read("notes.txt"), "from here");
}

#[test]
fn an_image_that_is_dropped_on_the_near_machine_goes_as_an_image() {
    let Some(remote) = Remote::start() else { return };
    remote.near.write("my shot.png", png(3, 3));
    let mut tui = Pty::spawn(&remote.command(&["-c", "provider.images=true"]), 100, 30);
    tui.shows("›");
    tui.enter(&format!("what is '{}/my shot.png' about?", remote.near.project.display()));
    let text = remote.far.model.next().request.text();
    assert_has(&text, "what is [my shot.png] about?");
    assert_eq!(text.matches("data:image/png").count(), 1);
}

#[test]
fn the_ui_goes_on_from_its_cursor_after_the_link_drops() {
    let Some(remote) = Remote::start() else { return };
    let mut tui = Pty::spawn(&remote.command(&[]), 100, 30);
    tui.shows("›");
    tui.enter("go");
    let mut exchange = remote.far.model.next();
    exchange.text("before the drop");
    tui.press("my draft");
    tui.shows("before the drop");

    remote.connections.recv().unwrap().shutdown(std::net::Shutdown::Both).unwrap();
    exchange.reply(say(", and after it"));
    let screen = tui.shows("idle");
    assert_eq!(
        ["▌ go", "before the drop, and after it", "before the drop", "› my draft"]
            .map(|text| screen.matches(text).count()),
        [1; 4]
    );
    assert_eq!(remote.far.model.requests().len(), 1);
}
