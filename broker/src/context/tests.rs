//! Random sessions, windows and settings, with a provider that counts three bytes as a token.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use snaga_shared::{Outcome, Seq, Timestamp, ToolStatus, Usage};

use super::deep::{Planner, Summary};
use super::pruning::Reason;
use super::*;
use crate::model::Message;
use crate::record::{Entry, FileUse, Part, Record, Reply, ToolCall, ToolResult, Topic, UserMessage};
use crate::settings::{Api, Endpoint, Settings, Share, Within};

const GOAL: &str = "Make the parser stream.";

/// Sizes are in thousandths of the window.
#[derive(Clone, Debug)]
enum Move {
    Say(u64),
    Answer(u64),
    /// The sizes of each call's argument and result.
    Work(Vec<(u64, u64)>),
    Pin,
    Compress,
    Compact,
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let size = || prop_oneof![12 => 0..15u64, 4 => 15..150u64, 1 => 150..1500u64];
    let any_move = prop_oneof![
        4 => size().prop_map(Move::Say),
        3 => size().prop_map(Move::Answer),
        10 => prop::collection::vec((size(), size()), 1..4).prop_map(Move::Work),
        1 => prop::collection::vec((0..3u64, 0..40u64), 20..60).prop_map(Move::Work),
        1 => Just(Move::Pin),
        2 => Just(Move::Compress),
        1 => Just(Move::Compact),
    ];
    prop::collection::vec(any_move, 1..40)
}

fn settings() -> impl Strategy<Value = Settings> {
    let window = prop_oneof![20 => 8_000..20_000u64, 4 => 20_000..130_000u64, 1 => Just(1_000_000)];
    (window, 0.3..1.0f64, 0..5u64, 0.0..0.6f64, 0..12u64).prop_map(
        |(window, threshold, keep_turns, keep_tail, keep_results)| Settings {
            window: Some(Within(window)),
            threshold: Some(Share(threshold)),
            keep_turns: Within(keep_turns),
            keep_tail: Share(keep_tail),
            shallow_keep_results: Within(keep_results),
            ..Settings::default()
        },
    )
}

struct Session {
    settings: Settings,
    history: History,
    pins: Vec<Section>,
    told: Vec<(Topic, crate::record::Digest)>,
    meter: Meter,
    context: Context,
    /// The last request of this epoch.
    previous: Vec<Message>,
}

fn briefing(pins: &[Section]) -> Briefing {
    let url = "http://localhost/v1".parse().unwrap();
    let endpoint = Endpoint {
        api: Api::Chat,
        url,
        model: "m".into(),
        key: None,
        key_variable: String::new(),
        route: Default::default(),
        profile: Default::default(),
        found: Default::default(),
    };
    Briefing::new(&endpoint, &Settings::default(), Vec::new(), pins.to_vec())
}

impl Session {
    fn new(settings: Settings) -> Self {
        let context = Context::planned(&briefing(&[]), Outline::default(), &[]);
        let (history, meter) = Default::default();
        let mut session = Self {
            settings,
            history,
            pins: Vec::new(),
            told: Vec::new(),
            meter,
            context,
            previous: Vec::new(),
        };
        session.begin(Context::planned(&briefing(&[]), Outline::default(), &[]));
        session.say(GOAL.to_owned());
        session
    }

    fn text(&self, size: u64) -> String {
        let seed = self.history.end();
        let bytes = self.settings.window().min(150_000) * 3 * size / 1000;
        (0..=bytes / 36).map(|line| format!("let text_{seed} = the line {line} here;\n")).collect()
    }

    fn append(&mut self, record: Record) -> Seq {
        let entry = Entry { seq: self.history.end(), at: Timestamp(0), record };
        self.meter.fold(&entry.record);
        self.context.fold(entry.clone());
        self.history.entries.push(entry);
        self.history.end().back(1)
    }

    /// Does as the broker does: it stores the epoch, and loads its context from what was stored.
    fn begin(&mut self, planned: Context) {
        let (epoch, bodies) = planned.epoch(&briefing(&self.pins), None, None);
        let began = self.append(Record::Epoch(Box::new(epoch.clone())));
        self.context = Context::open(began, &epoch, bodies).unwrap();
        self.history
            .entries
            .iter()
            .filter(|entry| entry.seq >= epoch.carry.tail)
            .for_each(|entry| self.context.fold(entry.clone()));
        assert!(self.context.messages().eq(planned.messages()), "what was planned is not what is loaded");
        self.told = epoch.sections;
        self.previous = Vec::new();
    }

    fn replan(&mut self, plan: impl Fn(Planner) -> Option<Context>) {
        let briefing = briefing(&self.pins);
        let budget = Budget::new(&self.settings, None);
        let Self { context, history, settings, meter, .. } = &*self;
        let planner = Planner { briefing: &briefing, context, history, settings, budget, scale: meter.scale };
        if let Some(planned) = plan(planner).filter(|planned| planner.gains(planned, meter.used())) {
            self.begin(planned);
        }
    }

    fn compact(&mut self) {
        self.replan(|planner| Some(planner.plan(Some(Summary { text: "Things happened.", file: None }))));
    }

    fn say(&mut self, text: String) {
        self.append(Record::User(UserMessage { text, ..UserMessage::default() }));
    }

    fn reply(&mut self, parts: Vec<Part>) {
        if matches!(self.history.entries.last().map(|entry| &entry.record), Some(Record::TurnEnded { .. })) {
            self.say("go on".to_owned());
        }
        let usage = Usage { input: self.request(), ..Usage::default() };
        self.append(Record::Assistant(Reply { parts, usage, partial: false }));
    }

    /// Checks the next request, and returns its tokens.
    fn request(&mut self) -> u64 {
        for note in briefing(&self.pins).notes(&self.told.clone(), None) {
            self.told.push((note.topic.clone(), crate::record::Digest::of(note.text.as_deref().unwrap())));
            self.append(Record::Note(note));
        }
        let budget = Budget::new(&self.settings, None);
        let used = self.meter.used();
        if budget.trigger(used, &Pressure::default(), Timestamp(0)).is_some() {
            self.replan(|planner| pruning::plan(planner, Reason::Full, used));
        }
        if budget.trigger(self.meter.used(), &Pressure::default(), Timestamp(0)).is_some() {
            self.compact();
        }
        let messages: Vec<_> = self.context.messages().cloned().collect();
        let sent = format!("{} {messages:?}", self.context.system);
        assert!(
            self.meter.used() <= budget.ceiling,
            "{} tokens leave no room in {budget:?}",
            self.meter.used()
        );
        assert!(sent.len() as u64 / 3 <= budget.window, "{} bytes overflow {budget:?}", sent.len());
        assert!(
            sent.contains(GOAL) && self.pins.iter().all(|pin| sent.contains(&pin.text)),
            "the goal or a pin is lost"
        );
        assert!(messages.starts_with(&self.previous), "it does not extend the previous request");
        assert!(matches!(messages.first(), Some(Message::User(_))));
        assert_paired(&messages);
        self.previous = messages;
        sent.len() as u64 / 3
    }

    fn play(&mut self, next: Move) {
        match next {
            Move::Say(size) => self.say(self.text(size)),
            Move::Answer(size) => {
                self.reply(vec![Part::plain(self.text(size))]);
                self.append(Record::TurnEnded { outcome: Outcome::Done, error: None, by: None, tally: None });
            }
            Move::Work(sizes) => self.work(&sizes),
            Move::Pin => {
                let id = Seq(self.pins.len() as u64);
                self.pins.push(Section { topic: Topic::Pin(id), text: format!("pin {id} holds") });
            }
            Move::Compress => {
                let used = self.meter.used();
                self.replan(|planner| pruning::plan(planner, Reason::Scheduled { least_saving: 0 }, used));
            }
            Move::Compact => self.compact(),
        }
    }

    fn work(&mut self, sizes: &[(u64, u64)]) {
        self.reply(vec![Part::Call; sizes.len()]);
        let mut call = |size| {
            let arguments =
                serde_json::json!({"command": format!("cat src/{}.rs\n{}", size % 3, self.text(size))})
                    .to_string();
            self.append(Record::ToolCall(ToolCall {
                id: "same".into(),
                name: "shell".into(),
                arguments,
                ..ToolCall::default()
            }))
        };
        let calls: Vec<_> = sizes.iter().map(|(argument, _)| call(*argument)).collect();
        for (call, &(_, size)) in calls.into_iter().zip(sizes) {
            let text = self.text(size);
            let path = format!("src/{}.rs", size % 5);
            let file = (size % 2 == 0).then(|| FileUse {
                path: path.clone(),
                lines: (size, 2 * size),
                changed: true,
            });
            self.history.files.extend(file.iter().map(|file| (file.path.clone(), true)));
            self.history.texts.insert(path, text.clone());
            self.append(Record::ToolResult(ToolResult {
                file,
                ..ToolResult::new(call, ToolStatus::Ok, text)
            }));
        }
    }
}

fn assert_paired(messages: &[Message]) {
    let mut open = HashSet::new();
    let mut seen = HashSet::new();
    for message in messages {
        match message {
            Message::Result { call_id, .. } => assert!(open.remove(call_id), "a result has no call"),
            _ if !open.is_empty() => break,
            Message::Assistant { calls, .. } => {
                open.extend(calls.iter().map(|call| &call.id).inspect(|id| assert!(seen.insert(*id))))
            }
            Message::User(_) | Message::Media(_) => {}
        }
    }
    assert!(open.is_empty(), "a call has no result");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::with_cases(ProptestConfig::default().cases / 4) })]

    #[test]
    fn every_request_fits_is_paired_holds_the_goal_and_extends_the_last(settings in settings(), moves in moves()) {
        let mut session = Session::new(settings);
        moves.into_iter().for_each(|next| session.play(next));
        session.reply(Vec::new());
    }
}
