//! Each row is a situation, an intent, and what comes of it.

use snaga_shared::{Lifetime, Outcome, Terminal};

use super::*;
use crate::record::{
    Chore, Entry, Goal, LandingOrder, LandingRecord, Pause, RecordKind, ToolCall, UserMessage, Workflow,
    WorkflowStage,
};
use crate::state::intent::{GoalChange, NewMessage, Response};

const CALL: Seq = Seq(2);

#[derive(Default)]
struct Situation {
    state: State,
    now: Circumstances,
}

impl Situation {
    fn after(mut self, record: Record) -> Self {
        self.state.fold(&Entry { seq: self.state.seq.next(), at: Timestamp(0), record });
        self
    }

    fn for_guest(mut self) -> Self {
        self.now.is_guest = true;
        self
    }

    fn admit(&self, intent: Intent) -> Decided {
        admit(&self.state, intent, &self.now)
    }
}

fn idle() -> Situation {
    Situation::default()
}

/// A turn is open, and nothing runs it.
fn interrupted() -> Situation {
    idle().after(Record::User(UserMessage::default()))
}

fn working() -> Situation {
    let mut situation = interrupted();
    situation.now.is_running = true;
    situation
}

fn waiting(question: bool) -> Situation {
    let approval = Approval { id: CALL, question, ..Approval::default() };
    working().after(Record::ToolCall(ToolCall::default())).after(Record::ApprovalAsked(approval))
}

/// A sub-agent has asked a question, which its lead shows under the id 99.
fn relaying() -> Situation {
    let shown = Approval { id: Seq(99), question: true, agent: Some("helper".into()), ..Approval::default() };
    let mut situation = working();
    situation.now.relayed = vec![RelayedApproval { agent: SessionId(7), call: CALL, shown }];
    situation
}

fn killed() -> Situation {
    idle().after(Record::Killed { by: Author::default() })
}

fn goal_in_round(rounds: u64) -> Record {
    Record::Goal {
        goal: Some(Goal { rounds, ..Goal::default() }),
        news: String::new(),
        usage: Default::default(),
    }
}

fn workflow() -> Workflow {
    let stage = WorkflowStage {
        name: "only".into(),
        instructions: String::new(),
        mode: None,
        check: None,
        gate: false,
        on_failure: 0,
    };
    Workflow { name: "w".into(), task: String::new(), stages: vec![stage] }
}

fn terminal(is_agents: bool) -> Record {
    Record::TerminalOpened(Terminal { id: CALL, number: 1, command: "top".into(), is_agents })
}

fn message(text: &str) -> NewMessage {
    NewMessage { text: text.into(), ..NewMessage::default() }
}

fn text_attachment() -> Attachment {
    Attachment::Text { label: String::new(), text: String::new(), weight: 0 }
}

/// `expected` is the kinds of the records and then what happens, or the code of the refusal.
#[track_caller]
fn check(rows: Vec<(Situation, Intent, &str)>) {
    for (row, (situation, intent, expected)) in rows.into_iter().enumerate() {
        let outcome = match situation.admit(intent) {
            Ok(Admitted { records, then }) => {
                let kinds = records.iter().map(|record| RecordKind::from(record).name());
                let then = format!("{then:?}");
                let then = then.split([' ', '(']).next().unwrap();
                kinds.chain(["->", then]).collect::<Vec<_>>().join(" ")
            }
            Err(failure) => format!("{:?}", failure.code),
        };
        assert_eq!(outcome, expected, "row {row}");
    }
}

#[test]
fn a_message_starts_a_turn_or_joins_the_open_one() {
    let say = || Intent::Say(message("go"));
    let crowded =
        (0..100).fold(working(), |situation, _| situation.after(Record::Queued(UserMessage::default())));
    let mut laden = idle();
    laden.now.staged = vec![text_attachment(); 64];
    check(vec![
        (idle(), say(), "user -> RunTurn"),
        (working(), say(), "queued -> RunTurn"),
        (interrupted(), say(), "queued resumed -> RunTurn"),
        (killed(), say(), "user -> RunTurn"),
        (killed().for_guest(), say(), "Conflict"),
        (idle(), Intent::Say(message(" \n")), "Invalid"),
        (crowded, say(), "Conflict"),
        (laden, Intent::Stage(vec![text_attachment()]), "Invalid"),
        (idle(), Intent::Proceed(message("go")), "configured user -> RunTurn"),
        (idle(), Intent::Proceed(message("")), "Invalid"),
        (working(), Intent::Withdraw, "Conflict"),
        (working().after(Record::Queued(UserMessage::default())), Intent::Withdraw, "withdrawn -> Nothing"),
    ]);
}

#[test]
fn only_typed_words_answer_a_question() {
    let say = || Intent::Say(message("the blue one"));
    let objection = |id, message| Intent::Say(NewMessage { approval: Some(id), ..message });
    let with_file = NewMessage { attachments: vec![text_attachment()], ..message("see") };
    let set_goal = Intent::Goal(GoalChange::Set { check: None, message: message("win") });
    check(vec![
        (waiting(true), say(), "approval_answered -> Nothing"),
        (waiting(false), say(), "queued -> RunTurn"),
        (waiting(false), objection(CALL, with_file.clone()), "approval_answered queued -> RunTurn"),
        (waiting(false), objection(CALL, message("use pytest")), "approval_answered -> Nothing"),
        (waiting(false), objection(Seq(1), message("no, use pytest")), "queued -> RunTurn"),
        (waiting(false), Intent::Say(message("No, use pytest")), "approval_answered -> Nothing"),
        (waiting(false), Intent::Say(message("No new files")), "queued -> RunTurn"),
        (waiting(true), Intent::Say(with_file), "queued -> RunTurn"),
        (waiting(true), Intent::Prompt(message("Study this project")), "queued -> RunTurn"),
        (waiting(true), Intent::Proceed(message("go")), "configured queued -> RunTurn"),
        (waiting(true), set_goal, "goal queued -> RunTurn"),
        (relaying(), say(), "notice -> PassOn"),
        (relaying(), Intent::Prompt(message("Study this project")), "queued -> RunTurn"),
    ]);
}

#[test]
fn an_answer_goes_to_the_approval_that_it_names() {
    let answer = |id| Intent::Answer(id, Response::default());
    check(vec![
        (waiting(false), answer(CALL), "approval_answered -> Nothing"),
        (waiting(false), answer(Seq(1)), "NotFound"),
        (working(), answer(CALL), "NotFound"),
        (relaying(), answer(Seq(99)), "-> PassOn"),
        (relaying(), answer(CALL), "NotFound"),
    ]);
}

#[test]
fn a_suggestion_is_decided_once() {
    let suggested = || idle().after(Record::Suggested(UserMessage::default()));
    let accept = || Intent::Accept { suggestion: Seq(1), message: UserMessage::default() };
    let decided = Record::Decided { suggestion: Seq(1), accepted: false, by: Author::default() };
    check(vec![
        (idle().for_guest(), Intent::Suggest("try this".into()), "suggested -> Nothing"),
        (suggested(), accept(), "decided user -> RunTurn"),
        (suggested(), Intent::Reject { suggestion: Seq(1) }, "decided -> Nothing"),
        (suggested().after(decided), accept(), "NotFound"),
    ]);
}

#[test]
fn a_chore_waits_for_its_moment() {
    let review = || Intent::Chore(Chore::Review { save: None });
    let asked = Record::ChoreAsked { chore: Chore::Clear, by: Author::default() };
    let concluded = Record::Concluded {
        chore: Chore::Clear,
        text: String::new(),
        failed: false,
        usage: Default::default(),
    };
    let mut closing = idle().after(asked.clone()).after(concluded);
    closing.now.is_running = true;
    check(vec![
        (idle(), review(), "chore_asked -> RunTurn"),
        (working(), review(), "chore_asked -> RunTurn"),
        (interrupted(), review(), "Conflict"),
        (working().after(asked.clone()), review(), "Conflict"),
        (working(), Intent::Chore(Chore::Clear), "Conflict"),
        (closing, Intent::Chore(Chore::Clear), "chore_asked -> RunTurn"),
        (working(), Intent::Chore(Chore::UndoTurns { turn: Seq(1), overwrite: false }), "Conflict"),
        (idle(), Intent::Chore(Chore::RedoTurns { overwrite: false }), "Invalid"),
        (working(), Intent::RunCommand("ls".into()), "tool_call -> RunTurn"),
        (interrupted(), Intent::RunCommand("ls".into()), "Conflict"),
    ]);
}

#[test]
fn goals_and_workflows_exclude_each_other() {
    let start = || Intent::StartWorkflow(workflow(), message("go"));
    let set_goal = |text: &str| Intent::Goal(GoalChange::Set { check: None, message: message(text) });
    let in_workflow = || idle().after(Record::WorkflowBegun(workflow()));
    check(vec![
        (idle(), start(), "workflow_begun stage_begun user -> RunTurn"),
        (working(), start(), "Invalid"),
        (idle().after(goal_in_round(0)), start(), "Invalid"),
        (in_workflow(), start(), "Invalid"),
        (in_workflow(), set_goal("win"), "Invalid"),
        (in_workflow(), Intent::EndWorkflow, "workflow_ended -> Nothing"),
        (idle(), Intent::EndWorkflow, "Invalid"),
        (idle(), set_goal(&"x".repeat(9000)), "Invalid"),
        (idle(), Intent::Goal(GoalChange::Pause), "Invalid"),
        (idle(), Intent::Goal(GoalChange::Off), "Invalid"),
        (
            idle().after(goal_in_round(0)),
            Intent::Goal(GoalChange::Resume(message("go"))),
            "goal user -> RunTurn",
        ),
    ]);
}

#[test]
fn a_landing_is_admitted_once_and_waits_for_the_agent() {
    let land = || Intent::Land(LandingOrder::default());
    let asked =
        || Record::Landing(LandingRecord::Asked { order: LandingOrder::default(), by: Author::default() });
    let ended = Record::TurnEnded { outcome: Outcome::Interrupted, error: None, by: None, tally: None };
    let set_up = Intent::SetUpWorktree { command: "make".into(), unattended: false };
    check(vec![
        (idle(), land(), "landing -> RunTurn"),
        (working(), land(), "landing -> RunTurn"),
        (killed(), land(), "landing -> RunTurn"),
        (interrupted(), land(), "Conflict"),
        (working().after(asked()), land(), "Conflict"),
        (idle().after(asked()).after(ended), land(), "landing -> RunTurn"),
        (
            idle(),
            Intent::Land(LandingOrder { check: Some(" ".into()), ..LandingOrder::default() }),
            "Invalid",
        ),
        (idle(), set_up, "landing tool_call -> RunTurn"),
    ]);
}

#[test]
fn a_pause_keeps_the_goal_as_it_is_at_that_moment() {
    let situation = working().after(goal_in_round(1)).after(goal_in_round(2));
    let admitted = situation.admit(Intent::Goal(GoalChange::Pause)).unwrap();
    let [Record::Goal { goal: Some(goal), .. }] = &admitted.records[..] else { panic!("{admitted:?}") };
    assert!(goal.is_paused && goal.rounds == 2, "{goal:?}");
}

#[test]
fn a_session_is_changed_only_in_ways_that_make_sense() {
    let configure = || Intent::Configure(vec!["theme=dark".into()]);
    let configured = Record::Configured { settings: vec!["theme=dark".into()], by: Author::default() };
    let relocate = || Intent::Move { workspace: "/b".into(), project: "/b".into(), root_above: None };
    let share = |role| Intent::Share { uid: 7, user: "u".into(), role };
    let pin = |bytes| Intent::Instruct { text: "x".repeat(bytes), lifetime: Lifetime::Pinned };
    check(vec![
        (idle(), configure(), "configured -> Nothing"),
        (idle().after(configured), configure(), "-> Nothing"),
        (idle(), Intent::Rename("new".into()), "renamed -> Nothing"),
        (idle(), Intent::Rename("-n".into()), "Invalid"),
        (idle(), relocate(), "moved -> StopServers"),
        (working(), relocate(), "Conflict"),
        (idle(), Intent::SetMultiAgent(true), "typed -> Nothing"),
        (working(), Intent::SetMultiAgent(true), "Invalid"),
        (idle(), share(Some(Role::Watch)), "shared -> TellGuest"),
        (idle(), share(Some(Role::Unknown)), "Invalid"),
        (idle(), share(None), "Invalid"),
        (idle(), pin(16 << 10), "instruction -> Nothing"),
        (idle(), pin((16 << 10) + 1), "Invalid"),
    ]);
}

#[test]
fn a_terminal_is_logged_before_it_runs_and_its_end_wakes_only_its_agent() {
    let end =
        |ending: &str| Intent::EndTerminal { id: CALL, ending: ending.into(), last_screen: String::new() };
    check(vec![
        (idle(), Intent::OpenTerminal(None), "terminal_opened -> OpenTerminal"),
        (idle().after(terminal(false)), Intent::CloseTerminal(CALL), "-> CloseTerminal"),
        (idle(), Intent::CloseTerminal(CALL), "Invalid"),
        (idle().after(terminal(true)), end("exit 1"), "terminal_ended user -> RunTurn"),
        (working().after(terminal(true)), end("exit 1"), "terminal_ended queued -> Nothing"),
        (idle().after(terminal(true)), end("closed"), "terminal_ended -> Nothing"),
        (idle().after(terminal(false)), end("exit 1"), "terminal_ended -> Nothing"),
        (idle(), end("exit 1"), "-> Nothing"),
    ]);
}

#[test]
fn a_turn_is_taken_up_unless_it_runs_waits_or_keeps_killing_brokers() {
    let recover = |has_running_command| Intent::Recover { has_running_command };
    let restarted =
        |only_waits| (0..5).fold(interrupted(), |it, _| it.after(Record::Resumed { by: None, only_waits }));
    let deadly = || restarted(false);
    let paused = || interrupted().after(Record::Suspended(Pause { reason: String::new(), at_limit: true }));
    let ended = Record::TurnEnded { outcome: Outcome::Done, error: None, by: None, tally: None };
    check(vec![
        (interrupted(), recover(false), "resumed -> RunTurn"),
        (working(), recover(false), "-> Nothing"),
        (paused(), recover(false), "-> Nothing"),
        (deadly(), recover(false), "suspended -> Nothing"),
        (deadly(), recover(true), "resumed -> RunTurn"),
        (restarted(true), recover(false), "resumed -> RunTurn"),
        (paused(), Intent::Resume, "resumed -> ResumeTurn"),
        (working(), Intent::Resume, "Conflict"),
        (interrupted().after(ended), Intent::Resume, "Conflict"),
        (idle().after(terminal(true)), Intent::Kill, "terminal_ended killed -> Halt"),
        (killed(), Intent::Kill, "-> Halt"),
        (killed(), Intent::Attach, "reopened -> TakeLogin"),
    ]);
}
