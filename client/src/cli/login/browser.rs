//! The client's half of a sign-in: the browser is on this machine, even if the broker is not.

use std::future::pending;
use std::io::{self, IsTerminal};
use std::net::Ipv4Addr;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use snaga_shared::{LoginAction, Secret};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::ask;
use crate::link::Link;
use crate::text;

const PATIENCE: Duration = Duration::from_secs(10 * 60);
const HEAD_LIMIT: u64 = 64 << 10;

/// Asking a terminal whether it has a line takes nothing from it, so the UI that follows misses no key.
const PASTE_CHECK: Duration = Duration::from_millis(100);

/// Returns the broker's report.
pub async fn sign_in(link: &mut Link) -> Result<String> {
    let listener = listen(0).await?;
    let address = ask(link, LoginAction::Begin { port: listener.local_addr()?.port() }).await?;
    let query = visit("Continue with ChatGPT", &address, &listener).await?;
    ask(link, LoginAction::Finish { query }).await
}

/// The system picks a free port for 0.
pub async fn listen(port: u16) -> Result<TcpListener> {
    let bound = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    bound.with_context(|| format!("cannot listen for the browser at port {port}"))
}

/// Sends the user to `address`, and returns the query of the address at which the sign-in ends.
pub async fn visit(invitation: &str, address: &str, listener: &TcpListener) -> Result<Secret> {
    let state =
        query_of(address).and_then(|query| query.split('&').find(|field| field.starts_with("state=")));
    let state = state.context("the broker gave no address to sign in at")?;
    eprintln!("{invitation} at this address:\n\n{}\n", text::clean(address));
    eprintln!(
        "If your browser is on another machine, it ends at a page that does not load. Paste that page's address here."
    );
    if io::stderr().is_terminal() {
        open_browser(address);
    }
    let answer = async {
        tokio::select! {
            query = redirected(listener, state) => query,
            query = pasted(state) => query,
        }
    };
    let query = timeout(PATIENCE, answer).await.context("nobody signed in within ten minutes")??;
    Ok(Secret(query))
}

fn query_of(address: &str) -> Option<&str> {
    address.split_once('?')?.1.split('#').next()
}

/// Returns the query of an address that answers this sign-in. Any page could send the browser here.
fn answer_in(address: &str, state: &str) -> Option<String> {
    query_of(address).filter(|query| query.split('&').any(|field| field == state)).map(str::to_owned)
}

/// The address has been printed too, so a failure needs no word.
fn open_browser(address: &str) {
    let has_display = ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some());
    let usual = if cfg!(target_os = "macos") { Some("open") } else { has_display.then_some("xdg-open") };
    let chosen = std::env::var_os("BROWSER").filter(|program| !program.is_empty());
    if let Some(program) = chosen.or(usual.map(Into::into)).filter(|_| address.starts_with("http")) {
        let mut command = Command::new(program);
        command.arg(address).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let _ = tokio::process::Command::from(command).spawn();
    }
}

/// A browser opens connections that it never uses, so all are served side by side.
async fn redirected(listener: &TcpListener, state: &str) -> Result<String> {
    let mut visits = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => visits.push(serve(accepted?.0, state)),
            Some(visit) = visits.next() => {
                if let Ok(Some(query)) = visit {
                    return Ok(query);
                }
            }
        }
    }
}

async fn serve(mut stream: TcpStream, state: &str) -> io::Result<Option<String>> {
    let mut lines = BufReader::new((&mut stream).take(HEAD_LIMIT)).lines();
    let first = lines.next_line().await?.unwrap_or_default();
    // Closing a connection with unread bytes would reset it.
    while lines.next_line().await?.is_some_and(|line| !line.is_empty()) {}
    let query = first.split(' ').nth(1).and_then(|target| answer_in(target, state));
    let (status, page) = match query {
        Some(_) => ("200 OK", "You can close this page, and return to snaga."),
        None => ("404 Not Found", "This is not the sign-in that snaga waits for."),
    };
    let length = page.len();
    let head = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {length}\r\nconnection: close"
    );
    // The code is good whether or not the browser is still there.
    let _ = stream.write_all(format!("{head}\r\n\r\n{page}").as_bytes()).await;
    Ok(query)
}

async fn pasted(state: &str) -> Result<String> {
    while let Some(line) = next_line().await? {
        match answer_in(line.trim(), state) {
            Some(query) => return Ok(query),
            None => text::warn("that is not the address at which this sign-in ended"),
        }
    }
    pending().await
}

async fn next_line() -> Result<Option<String>> {
    while io::stdin().is_terminal() && rustix::io::ioctl_fionread(io::stdin())? == 0 {
        sleep(PASTE_CHECK).await;
    }
    Ok(spawn_blocking(|| io::stdin().lines().next().transpose()).await??)
}
