//! Runs a session's hooks under its holder. Those of the session's end have no turn, and so begin here too.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use futures_util::future::join_all;
use serde_json::{Map, Value, json};
use snaga_shared::SessionId;
use tokio::task::spawn_blocking;
use tokio_util::sync::CancellationToken;

use super::Session;
use super::caller::Caller;
use super::settings::load_for;
use crate::exec::{Exit, HookCommand, Launch};
use crate::git::search_path;
use crate::hooks::{Answer, Answers, Invocation, Placement, transcript};
use crate::record::{BuiltInAuthor, HookRecord, Record};
use crate::settings::{Environment, Hook, HookEvent, Mode, Permission, Settings};
use crate::state::{Intent, State};
use crate::tools::Workspace;

const SIDE_BY_SIDE: usize = 16;

/// What hooks run with.
#[derive(Clone)]
pub struct HookRunner {
    pub session: Arc<Session>,
    pub settings: Arc<Settings>,
    pub workspace: Workspace,
    pub environment: Arc<Environment>,
}

struct Prepared {
    invocation: Invocation,
    command: Result<HookCommand>,
    is_confined: bool,
}

impl HookRunner {
    /// Runs the hooks side by side, and returns the answers of those that are waited for. It logs none of those.
    pub async fn run(&self, invocations: Vec<Invocation>, stop: &CancellationToken) -> Result<Answers> {
        let mut answers = Answers::default();
        let mut waiting = invocations.into_iter().peekable();
        while waiting.peek().is_some() && !stop.is_cancelled() {
            let batch = waiting.by_ref().take(SIDE_BY_SIDE).collect();
            let state = self.session.state().await;
            let runner = self.clone();
            let prepared = spawn_blocking(move || runner.prepare_all(batch, &state)).await?;
            let (left, awaited): (Vec<_>, Vec<_>) =
                prepared.into_iter().partition(|it| it.invocation.hook.is_async);
            for prepared in left {
                tokio::spawn(self.clone().run_and_log(prepared));
            }
            for answer in join_all(awaited.into_iter().map(|prepared| self.run_one(prepared, stop))).await {
                answers.0.push(answer?);
            }
        }
        Ok(answers)
    }

    async fn run_and_log(self, prepared: Prepared) -> Result<()> {
        let record = self.run_one(prepared, &CancellationToken::new()).await?.record();
        self.session
            .apply(Intent::ReportHooks(vec![record]), None, &Caller::internal(BuiltInAuthor::Snaga))
            .await?;
        Ok(())
    }

    async fn run_one(&self, prepared: Prepared, stop: &CancellationToken) -> Result<Answer> {
        let began = Instant::now();
        let mut output = match prepared.command {
            Ok(command) => self.session.holder().run_hook(command, stop).await,
            Err(error) => Exit::Failed(format!("{error:#}")).into(),
        };
        let took = began.elapsed();
        // It may have just written a secret to its file.
        if !output.stdout.is_empty() || !output.stderr.is_empty() {
            self.session.look_for_secrets().await?;
        }
        let secrets = self.session.secrets().clone();
        let read = move || {
            output.stdout = secrets.mask_text(&output.stdout).into_owned();
            output.stderr = secrets.mask_text(&output.stderr).into_owned();
            Answer::read(prepared.invocation, &output, took, prepared.is_confined)
        };
        Ok(spawn_blocking(read).await?)
    }

    fn prepare_all(&self, invocations: Vec<Invocation>, state: &State) -> Vec<Prepared> {
        let id = self.session.id;
        let transcript = transcript::update(self.session.store(), id, state, &self.workspace);
        // Most hooks never open it, so they run without it on a full disk.
        let transcript =
            transcript.inspect_err(|error| tracing::warn!("session {id}: no transcript: {error:#}")).ok();
        let mut common = common_fields(id, state, &self.settings);
        common
            .insert("transcript_path".into(), transcript.as_ref().map(|path| path.to_string_lossy()).into());

        let prepare = |invocation: Invocation| {
            let hook = &invocation.hook;
            let mut input = common.clone();
            input.insert("hook_event_name".into(), hook.event.to_string().into());
            input.extend(invocation.fields.clone());
            let placement = Placement::of(hook, &self.workspace.fence, self.workspace.home.as_deref());
            let is_confined = placement != Placement::Outside;
            let launch = self.launch(hook, placement, transcript.as_deref(), state);
            let input = format!("{}\n", Value::from(input));
            let command = launch.map(|launch| HookCommand { launch, input, timeout: hook.timeout });
            Prepared { invocation, command, is_confined }
        };
        invocations.into_iter().map(prepare).collect()
    }

    fn launch(
        &self,
        hook: &Hook,
        placement: Placement,
        transcript: Option<&Path>,
        state: &State,
    ) -> Result<Launch> {
        let fence = &self.workspace.fence;
        // A hook that has left the sandbox of its own accord must find no program that an agent has put there.
        let has_left =
            placement == Placement::Outside && hook.sandbox != Some(false) && fence.unenforced().is_none();
        let environment = if has_left {
            search_path::guarded(&self.environment, &state.workspace)
        } else {
            Environment::clone(&self.environment)
        };
        let environment = environment.with("CLAUDE_PROJECT_DIR", &hook.root);
        let launch = Launch::new(&hook.command, &hook.root, &state.name, &environment, &self.settings)?;
        let Placement::Inside(mut shown) = placement else { return Ok(launch.unattended()) };
        shown.extend(transcript.map(Path::to_owned));
        let policy = state.host_policy(&self.settings, self.session.services.pages.ports());
        Ok(launch.within_and_showing(fence, &shown).reaching(policy, &environment).unattended())
    }

    /// Runs the hooks of the session's end, and returns the records of that.
    pub async fn end_session(&self, reason: &str) -> Result<Vec<Record>> {
        let invocations = for_the_end(&self.settings, reason);
        Ok(self.run(invocations, &CancellationToken::new()).await?.records())
    }
}

fn common_fields(id: SessionId, state: &State, settings: &Settings) -> Map<String, Value> {
    let permission_mode = match (settings.mode, settings.permission) {
        (Mode::Plan | Mode::Ask, _) | (_, Permission::Readonly) => "plan",
        (Mode::Execute, Permission::Approval) => "default",
        (Mode::Execute, Permission::Auto) => "acceptEdits",
        (Mode::Execute, Permission::Unrestricted) => "bypassPermissions",
    };
    let mut fields = Map::new();
    fields.insert("session_id".into(), state.work.lead().unwrap_or(id).to_string().into());
    fields.insert("cwd".into(), state.workspace.to_string_lossy().into());
    fields.insert("permission_mode".into(), permission_mode.into());
    fields.insert("model".into(), settings.main.as_ref().ok().map(|main| main.model.as_str()).into());
    fields.insert("turn_id".into(), state.turn.as_ref().map(|turn| turn.began.0.to_string()).into());
    if let Some(assignment) = &state.work.assignment {
        fields.insert("agent_id".into(), id.to_string().into());
        fields.insert("agent_type".into(), assignment.role.clone().into());
    }
    fields
}

fn for_the_end(settings: &Settings, reason: &str) -> Vec<Invocation> {
    Invocation::for_event(&settings.hooks, HookEvent::SessionEnd, reason, json!({"reason": reason}))
}

/// Stops the work of a session that is about to be killed or removed, and runs the hooks of its end.
pub(super) async fn see_off(session: &Arc<Session>, caller: &Caller) -> Result<()> {
    const REASON: &str = "other";
    let is_due = |state: &State| state.hooks.is_under_way && state.work.lead().is_none();
    let state = session.state().await;
    let environment = session.environment.get().or(caller.environment.clone());
    let Some(environment) = environment.filter(|_| is_due(&state)) else { return Ok(()) };
    let settings = Arc::new(load_for(session, &state, environment.clone()).await?);
    if for_the_end(&settings, REASON).is_empty() {
        return Ok(());
    }
    session.apply(Intent::StopWork, None, caller).await?;
    // The turn of a script has run them as it ended.
    if !is_due(&*session.state().await) {
        return Ok(());
    }
    let session = session.clone();
    let assemble = move || {
        let paths = &session.services.paths;
        let workspace =
            Workspace::new(&state.workspace, &settings, paths, session.id, &environment, session.secrets());
        HookRunner { session, settings, workspace, environment }
    };
    let runner = spawn_blocking(assemble).await?;
    let mut records = runner.end_session(REASON).await?;
    records.push(Record::Hook(HookRecord::Ended));
    runner.session.apply(Intent::ReportHooks(records), None, caller).await?;
    Ok(())
}
