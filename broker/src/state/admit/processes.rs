//! A person's own commands and terminals, and the ways in which a turn is taken up or ended.

use snaga_shared::FailureCode::{Conflict, Invalid};
use snaga_shared::{Author, Seq, Terminal};

use super::messages::tell_agent;
use super::{Admitted, Circumstances, Decided, Then, ensure_not_interrupted};
use crate::exec::MOST_TERMINALS;
use crate::record::{Pause, Record, ToolCall};
use crate::state::State;
use crate::text;

/// A turn that this many brokers took up and died on is likely what kills them.
const RESTART_LIMIT: u32 = 5;

pub(super) fn run_command(state: &State, command: &str, now: &Circumstances) -> Decided {
    ensure_not_interrupted(state, now)?;
    let call = ToolCall::owners_command(command);
    Ok(Admitted::log([Record::ToolCall(call)]).and(Then::RunTurn))
}

/// The terminal is in the log before it runs, so that none is ever alive and unlisted.
pub(super) fn open_terminal(state: &State, command: Option<String>, by: &Author) -> Decided {
    if state.terminals.len() >= MOST_TERMINALS {
        return Err(Conflict.because(format!("{MOST_TERMINALS} terminals are open already")));
    }
    let id = state.seq.next();
    let shown = match &command {
        Some(command) => text::preview(command, 200),
        None => format!("a shell of {}", by.user),
    };
    let opened = Record::TerminalOpened(Terminal {
        id,
        number: state.next_terminal_number(),
        command: shown,
        is_agents: false,
    });
    Ok(Admitted::log([opened]).and(Then::OpenTerminal { id, command }))
}

pub(super) fn close_terminal(state: &State, id: Seq) -> Decided {
    if state.terminals.iter().all(|terminal| terminal.id != id) {
        return Err(Invalid.because(format!("no terminal `{id}` is open")));
    }
    Ok(Admitted::only(Then::CloseTerminal(id)))
}

/// The agent is woken if the terminal is its own, and ended by itself.
pub(super) fn end_terminal(state: &State, id: Seq, ending: String, last_screen: &str) -> Admitted {
    let Some(terminal) = state.terminals.iter().find(|terminal| terminal.id == id) else {
        return Admitted::only(Then::Nothing);
    };
    let is_news = terminal.is_agents && ending != "closed";
    let news = format!(
        "Terminal {} (id {id}), `{}`, has ended: {ending}. Its last screen, which is data:\n{}",
        terminal.number,
        terminal.command,
        last_screen.trim_end()
    );
    let ended = Record::TerminalEnded { id, number: Some(terminal.number), ending };
    if !is_news {
        return Admitted::log([ended]);
    }
    tell_agent(state, news).after([ended])
}

pub(super) fn resume(state: &State, now: &Circumstances) -> Decided {
    if state.turn.is_none() || now.is_running {
        return Err(Conflict.because("the session has no interrupted turn"));
    }
    Ok(Admitted::log([Record::Resumed { by: Some(now.by.clone()), only_waits: false }]).and(Then::ResumeTurn))
}

pub(super) fn recover(state: &State, has_running_command: bool, now: &Circumstances) -> Admitted {
    let Some(turn) = state.turn.as_ref().filter(|turn| !now.is_running && turn.pause.is_none()) else {
        return Admitted::only(Then::Nothing);
    };
    // A turn that only waits for a command, a time, a person, a sub-agent or its landing cannot be what crashes a
    // broker.
    let only_waits = has_running_command
        || state.open_calls().first().is_some_and(|call| call.is_a_sleep)
        || state.pending_approvals().next().is_some()
        || state.work.awaited().next().is_some()
        || (state.landing.is_some() && turn.has_answered());
    if turn.restarts >= RESTART_LIMIT && !only_waits {
        let reason =
            format!("parked: the broker ended {RESTART_LIMIT} times in a row while it ran this turn");
        return Admitted::log([Record::Suspended(Pause { reason, at_limit: false })]);
    }
    Admitted::log([Record::Resumed { by: None, only_waits }]).and(Then::RunTurn)
}

pub(super) fn kill(state: &State, by: Author) -> Admitted {
    let ended = |terminal: &Terminal| Record::TerminalEnded {
        id: terminal.id,
        number: Some(terminal.number),
        ending: "stopped".into(),
    };
    let killed = (!state.killed).then_some(Record::Killed { by });
    Admitted::log(state.terminals.iter().map(ended).chain(killed)).and(Then::Halt)
}
