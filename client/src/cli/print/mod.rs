//! `snaga -p`: one turn, for scripts.

mod ending;
mod prompt;
mod report;
mod schema;
mod stream;

use std::pin::pin;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::json;
use snaga_shared::signals::Signals;
use snaga_shared::{
    Create, EventKind, FailureCode, Find, Reply, Request, Role, Seq, SessionId, SessionInfo, SessionKind,
    Spending, Start, Subscribe, Update,
};

use self::ending::{Ending, Status};
use self::report::Report;
use self::schema::{ANSWERS_TRIED, OutputSchema, StructuredOutput};
use self::stream::MessageStream;
use super::args::{OutputFormat, Print};
use super::client::{Client, has_code};
use super::turn::{TurnEnd, TurnFollower, TurnReport};
use super::{is_broken_pipe, send, stdio};
use crate::link::{Link, Resume, unexpected};
use crate::text;

/// How far a one-shot has come. What is here is reported even if it then fails.
#[derive(Default)]
struct OneShot {
    session_name: Option<String>,
    schema: Option<OutputSchema>,
    stream: Option<MessageStream>,
    /// The prompt was a slash command, which has answered this.
    answer_of_command: String,
    follower: Option<TurnFollower>,
    /// Something has been sent that may still be at work.
    is_under_way: bool,
    /// The follower has yet to see the end of its turn.
    is_following: bool,
    structured: Option<StructuredOutput>,
    spent: Spending,
}

/// After `--timeout`, the broker gets this long to say that the turn has stopped.
const STOPPING_PATIENCE: Duration = Duration::from_secs(4);

pub async fn run(args: Print) -> Result<ExitCode> {
    let began = Instant::now();
    let mut oneshot = OneShot::default();
    let patience = args.timeout.map_or(Duration::MAX, |timeout| timeout.saturating_add(STOPPING_PATIENCE));
    let ended = tokio::time::timeout(patience, oneshot.run(&args)).await;
    let unanswered =
        || Ending::new(Status::Timeout, super::exit::TIMED_OUT, "timed out, and the broker does not answer");
    let ending = match ended.unwrap_or_else(|_| Ok(unanswered())) {
        Ok(ending) => ending,
        Err(error) if is_broken_pipe(&error) => return Err(error),
        Err(error) => Ending::failed(Some(format!("{error:#}"))),
    };
    let without_turn = TurnReport { text: oneshot.answer_of_command, ..TurnReport::default() };
    let report = Report {
        session_name: oneshot.session_name,
        ending,
        turn: oneshot.follower.map_or(without_turn, |follower| follower.report),
        spent: oneshot.spent,
        took: began.elapsed(),
        has_schema: args.output_schema.is_some(),
        structured: oneshot.structured,
    };
    match args.output_format {
        OutputFormat::Text if args.json => stdio::say_json(&report.in_own_shape())?,
        OutputFormat::Text => report.print_text()?,
        OutputFormat::Json | OutputFormat::StreamJson => stdio::say_json(&report.as_result_message())?,
    }
    if let Some(error) = report.ending.error {
        text::warn(error);
    }
    Ok(report.ending.exit_code.into())
}

impl OneShot {
    async fn run(&mut self, args: &Print) -> Result<Ending> {
        // The schema may be a pipe too, so it is read while a signal still ends the process.
        match args.output_schema.as_deref().map(OutputSchema::read).transpose() {
            Ok(schema) => self.schema = schema,
            Err(error) => return Ok(bad_schema(args, &error)),
        }
        let mut cutoff = pin!(Ending::cutoff(args.timeout, Signals::listen()?));
        let prompt = tokio::select! {
            prompt = prompt::read(&args.prompt) => prompt?,
            ending = &mut cutoff => {
                return Ok(Ending::new(ending.status, ending.exit_code, "standard input never ended"));
            }
        };
        if prompt.is_empty() {
            return Ok(Ending::misused("-p needs a prompt, as an argument or on standard input"));
        }
        if self.schema.is_some() && prompt.starts_with('!') {
            return Ok(Ending::misused(
                "--output-schema holds an answer of the model's, and a ! command gets none",
            ));
        }

        let mut client = Client::open(&args.location, Role::Drive).await?;
        if let Some(schema) = &self.schema
            && let Err(error) = schema.verify(&mut client.link).await
        {
            return Ok(bad_schema(args, &error));
        }
        let session = tokio::select! {
            session = open_session(&mut client, args) => session?,
            ending = &mut cutoff => return Ok(ending),
        };
        self.session_name = Some(session.name.clone());

        let mut ending = tokio::select! {
            biased;
            ending = cutoff => Ok(ending),
            ending = self.converse(&mut client, &session, prompt, args) => ending,
        };
        match &ending {
            Ok(_) if self.is_under_way => ending = self.stop(&mut client.link, session.id).await.and(ending),
            // Nobody reads on, and so nobody would see what the turn goes on to do.
            Err(error) if is_broken_pipe(error) && self.is_under_way => {
                client.link.call(Request::Interrupt { session: session.id, wait: true }).await?;
            }
            _ => {}
        }
        if ending.is_ok() && (args.json || !matches!(args.output_format, OutputFormat::Text)) {
            self.spent = spent_by(&mut client.link, session.id).await?.since(&session.spent);
        }
        if args.ephemeral {
            let report = client.remove(session.id).await?;
            report.lines().for_each(text::warn);
        } else if let Some(branch) = session.branch.filter(|_| args.worktree) {
            text::warn(format!(
                "it worked in the worktree of {branch}; `snaga land -t {}` lands that",
                session.name
            ));
        }
        ending
    }

    /// Sends the prompt and follows what comes of it. It may be dropped at any wait.
    async fn converse(
        &mut self,
        client: &mut Client,
        session: &SessionInfo,
        mut prompt: String,
        args: &Print,
    ) -> Result<Ending> {
        if matches!(args.output_format, OutputFormat::StreamJson) {
            self.stream = Some(begin_stream(&mut client.link, session).await?);
        }
        if let Some(schema) = &self.schema {
            prompt = format!("{prompt}\n\n{}", schema.instruction());
        }
        let mut answers = 0;
        loop {
            self.is_under_way = true;
            let end = self.send(client, session.id, prompt, args.worktree).await?;
            self.is_under_way = false;
            answers += 1;
            let Some(report) = self.follower.as_ref().map(|follower| &follower.report) else {
                let no_answer = "--output-schema holds an answer of the model's, and this command gets none";
                return Ok(if self.schema.is_some() { Ending::misused(no_answer) } else { Ending::DONE });
            };
            let schema = self.schema.as_ref().filter(|_| matches!(end, TurnEnd::Done));
            let ending = Ending::of_turn(end, !report.refused.is_empty());
            let Some(schema) = schema else { return Ok(ending) };
            let faults = match schema.check(&mut client.link, &report.text).await? {
                Ok(output) => {
                    self.structured = Some(output);
                    return Ok(ending);
                }
                Err(faults) => faults,
            };
            let in_one_line = faults.replace('\n', "; ");
            if answers == ANSWERS_TRIED {
                let error = format!("none of {answers} answers fits the schema; of the last: {in_one_line}");
                return Ok(Ending::new(Status::Misfit, 1, &error));
            }
            text::warn(format!("asking again, since the answer does not fit the schema: {in_one_line}"));
            prompt = schema::correction(&faults);
            if let Some(stream) = &self.stream {
                stdio::say_json(&stream.of_user(json!({"type": "text", "text": prompt})))?;
            }
        }
    }

    /// Waits for the turn that `text` starts, or for the answer to a slash command that starts none.
    async fn send(
        &mut self,
        client: &mut Client,
        session: SessionId,
        text: String,
        has_worktree: bool,
    ) -> Result<TurnEnd> {
        let reply = client.submit(session, text, true).await?;
        let link = &mut client.link;
        let keep = |answer: &str| {
            self.answer_of_command = answer.to_owned();
            Ok(())
        };
        let Some(message) = send::tell_reply(link, session, reply, keep).await? else {
            return Ok(TurnEnd::Done);
        };
        if has_worktree {
            print_earlier_notices(link, session, message).await?;
        }
        match &mut self.follower {
            Some(follower) => follower.follow_next(link, session, message)?,
            None => self.follower = Some(TurnFollower::start(link, session, message)?),
        }
        self.follow(link).await
    }

    async fn follow(&mut self, link: &mut Link) -> Result<TurnEnd> {
        let follower = self.follower.as_mut().context("no turn has begun")?;
        let show = |event: &_| {
            let lines = self.stream.as_mut().map(|stream| stream.lines_for(event));
            lines.iter().flatten().try_for_each(stdio::say_json)
        };
        self.is_following = true;
        let end = follower.show_until_end(link, show).await;
        self.is_following = false;
        end
    }

    /// Interrupts what is under way. After a second signal, it does not wait for that to take effect.
    async fn stop(&mut self, link: &mut Link, session: SessionId) -> Result<()> {
        let mut signals = Signals::listen()?;
        let stopping = async {
            link.call(Request::Interrupt { session, wait: true }).await?;
            // What the turn has said up to its end belongs in the report.
            if self.is_following {
                self.follow(link).await?;
            }
            Ok(())
        };
        tokio::select! {
            stopped = stopping => stopped,
            _ = signals.next() => Ok(()),
        }
    }
}

fn bad_schema(args: &Print, error: &anyhow::Error) -> Ending {
    let path = args.output_schema.clone().unwrap_or_default();
    Ending::misused(&format!("cannot use the schema {}: {error:#}", path.display()))
}

async fn open_session(client: &mut Client, args: &Print) -> Result<SessionInfo> {
    let mut overrides = args.overrides.clone();
    overrides.settings.extend(args.fast.then(|| "fast=true".into()));
    if let Some(name) = args.name.clone().filter(|_| args.resume) {
        match client.link.session(Request::Find(Find::Name(name.clone()))).await {
            Ok(session) => return client.configure(session.id, overrides).await.map(|()| session),
            Err(error) if has_code(&error, FailureCode::NotFound) => {
                text::warn(format!("there is no session named `{name}` to continue, so this is a new one"));
            }
            Err(error) => return Err(error),
        }
    }
    let kind = if args.ephemeral { SessionKind::Ephemeral } else { SessionKind::Oneshot };
    let name = args.name.clone();
    let create = Create { kind, name, multi: args.multi, worktree: args.worktree, ..Create::default() };
    client.latest_or_new(args.resume && args.name.is_none(), create, overrides).await
}

async fn begin_stream(link: &mut Link, session: &SessionInfo) -> Result<MessageStream> {
    let Reply::Context { context } = link.call(Request::Context { session: session.id }).await? else {
        bail!(unexpected())
    };
    let (stream, init) = MessageStream::begin(session, context);
    stdio::say_json(&init)?;
    Ok(stream)
}

/// Summaries, sub-agents and replies that broke off are in the session's sum, and in no event of the turn.
async fn spent_by(link: &mut Link, session: SessionId) -> Result<Spending> {
    let subscription = link.subscribe(Subscribe::events(session, Start::Tail(0)), Resume::FromStart)?;
    loop {
        if let Update::Status { session } = link.update(subscription).await? {
            return Ok(session.spent);
        }
    }
}

/// The setup of a worktree can fail before the message has been stored.
async fn print_earlier_notices(link: &mut Link, session: SessionId, message: Seq) -> Result<()> {
    if let Reply::Events { events } =
        link.call(Request::History { session, before: message, limit: 32 }).await?
    {
        for event in events {
            if let EventKind::Notice { text } = &event.kind {
                link.warn_once(text);
            }
        }
    }
    Ok(())
}
