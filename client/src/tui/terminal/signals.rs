//! The signals that concern the terminal.

use std::io;

use futures_util::StreamExt;
use futures_util::stream::{self, LocalBoxStream, SelectAll};
use rustix::process::Signal;
use snaga_shared::signals::ending_signals;
use tokio::signal::unix::{SignalKind, signal};

#[derive(Clone, Copy, PartialEq)]
pub enum Signalled {
    End,
    /// This is what Ctrl-c and Ctrl-\ send to the whole job while another program has the terminal.
    Interrupt,
    Stop,
    Continue,
    Resize,
}

impl Signalled {
    pub fn is_ending(&self) -> bool {
        matches!(self, Self::End | Self::Interrupt)
    }
}

pub struct TerminalSignals(SelectAll<LocalBoxStream<'static, Signalled>>);

impl TerminalSignals {
    pub fn listen() -> io::Result<Self> {
        let is_interrupt = |kind| kind == SignalKind::interrupt() || kind == SignalKind::quit();
        let ending = ending_signals()
            .map(|kind| (kind, if is_interrupt(kind) { Signalled::Interrupt } else { Signalled::End }));
        let others = [
            (SignalKind::from_raw(Signal::TSTP.as_raw()), Signalled::Stop),
            (SignalKind::from_raw(Signal::CONT.as_raw()), Signalled::Continue),
            (SignalKind::window_change(), Signalled::Resize),
        ];
        let mut all = SelectAll::new();
        for (kind, meaning) in ending.chain(others) {
            let mut signal = signal(kind)?;
            let raised = stream::poll_fn(move |context| signal.poll_recv(context));
            all.push(raised.map(move |()| meaning).boxed_local());
        }
        Ok(Self(all))
    }

    /// Cancel-safe.
    pub async fn next(&mut self) -> Signalled {
        self.0.next().await.unwrap_or(Signalled::End)
    }
}
