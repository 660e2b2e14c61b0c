//! Turns a request into an intent or a query.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use snaga_shared::FailureCode::{Invalid, NotFound};
use snaga_shared::{Answer, Land, Reply, Request, Role, Seq, SessionId, SessionKind, Start, Subscribe};
use tokio_util::sync::CancellationToken;

use super::access::needs;
use super::broker::Broker;
use super::peer::Peer;
use super::subscriptions::Followed;
use super::{doctor, guest_mask, validation};
use crate::agent::inspect;
use crate::knowledge::memory::Memory;
use crate::knowledge::past::Past;
use crate::knowledge::trust;
use crate::pages::Page;
use crate::record::LandingOrder;
use crate::search::{Found, Query};
use crate::session::importing::{self, ImportOrder};
use crate::session::lookup::{self, Listing};
use crate::session::{
    self, Caller, Registry, Session, account_name, creation, find_account, removal, worktrees,
};
use crate::state::{Intent, Response};
use crate::store::Chunk;
use crate::{commands, import, text, tools};

/// One `read_result` gives at most this.
const CHUNK_BYTES: u64 = 1 << 20;

pub struct Handled {
    pub reply: Reply,
    pub followed: Option<Followed>,
}

pub async fn handle(peer: &Peer, request: Request) -> Result<Handled> {
    let needs = needs(&request);
    let session = needs.session;
    let caller = &peer.authorise(needs).await?;
    let shared_session = session.filter(|_| caller.guest.is_some());
    let broker = &peer.broker;
    let registry = &*broker.registry;
    let services = broker.services();
    let apply = async |session, intent| {
        registry.open(session).await?.apply(intent, None, caller).await?;
        anyhow::Ok(Reply::Done)
    };
    let reply = match request {
        // The connection and the broker.
        Request::Identify(identify) => peer.identify(identify).await.map(|()| Reply::Done)?,
        Request::Subscribe(request) => return subscribe(peer, request, caller).await,
        Request::Watch { latest } => {
            peer.standing().subscriptions.check_room_for_watch()?;
            let followed = Followed::watch(broker.registry.clone(), latest, caller).await?;
            return Ok(Handled { reply: Reply::Done, followed: Some(followed) });
        }
        Request::Focus { focused } => {
            peer.standing().subscriptions.set_focus(focused);
            Reply::Done
        }
        Request::Unsubscribe { subscription } => {
            peer.standing().subscriptions.end(subscription);
            Reply::Done
        }
        Request::Broker {} => broker.describe().await?,
        Request::Upgrade { executable, key } => broker.upgrade(executable, key).await?,
        Request::LogLevel { level } => broker.diagnostics.set_level(level).map(|()| Reply::Done)?,
        Request::Login(action) => broker.logins.handle(action, services, caller).await?,
        Request::Serve { address, port } => peer.serve(Page { address, port }).map(|()| Reply::Done)?,
        Request::Usage(query) => Reply::Usage { report: services.store.usage(query, None).await? },
        Request::Backup { file, session } => {
            let copied = services.store.copy_to(caller.locate(&file), session).await;
            copied.with_context(|| format!("cannot write {}", text::preview(&file, 400)))?;
            Reply::Done
        }
        Request::Upload { key, offset, bytes, executable } => {
            commands::receive_upload(&services.paths, &key, offset, &bytes, executable).await?;
            Reply::Done
        }
        Request::Validate { schema, instance } => {
            let validate = move |_: &_| validation::violations(&schema, instance.as_deref());
            Reply::Violations { violations: services.blocking(validate).await? }
        }

        // New sessions.
        Request::Create(create) => {
            let is_ephemeral = create.kind == SessionKind::Ephemeral;
            let created = creation::create(registry, create, caller).await?;
            peer.standing().ephemeral.extend(is_ephemeral.then_some(created.session.id));
            describe(registry, created.session.id, created.warnings).await?
        }
        Request::Fork(fork) => {
            let fork = creation::fork(registry, fork, caller).await?;
            describe(registry, fork.id, vec![inspect::describe_fork(&fork, caller).await]).await?
        }
        Request::Import { file, workspace, name, key } => {
            let order = ImportOrder { file, workspace, name, key };
            let imported = importing::import(registry, order, caller, peer.outbox.import_progress()).await?;
            describe(registry, imported.session.id, imported.warnings).await?
        }

        // Intents.
        Request::Send(submit) => {
            let session = registry.open(submit.session).await?;
            let reply =
                commands::submit(&session, submit, caller, Box::new(peer.outbox.index_progress())).await?;
            // It may have been `/share revoke`.
            broker.guest_socket.close_if_unused().await?;
            reply
        }
        Request::Answer(Answer { session, approval, allow, always, scope, reason }) => {
            let session = registry.open(session).await?;
            let response = Response { allow, always, scope, reason };
            Reply::Answered { approval: commands::answer(&session, approval, response, None, caller).await? }
        }
        Request::Configure { session, settings } => {
            let session = registry.open(session).await?;
            session.apply(Intent::Configure(settings), None, caller).await?;
            describe(registry, session.id, session.settings().await?.warnings.texts()).await?
        }
        Request::Interrupt { session, wait } => apply(session, Intent::Interrupt { wait }).await?,
        Request::Resume { session } => apply(session, Intent::Resume).await?,
        Request::Rename { session, name } => apply(session, Intent::Rename(name)).await?,
        Request::Kill { session } => apply(session, Intent::Kill).await?,
        Request::Remove { session, report } => {
            let worktrees = removal::remove(registry, session, caller).await?;
            broker.guest_socket.open_or_close().await?;
            if report { Reply::Text { text: worktrees.join("\n") } } else { Reply::Done }
        }
        Request::Discard { session } => discard(peer, session, caller).await?,
        Request::Land(Land { session, after, check, squash, keep, onto, force, key }) => {
            let session = registry.open(session).await?;
            let order = LandingOrder { check, squash, keep, onto, force, ..LandingOrder::default() };
            Reply::Landing { seq: worktrees::ask_to_land(&session, order, &after, key, caller).await? }
        }
        Request::RevertFile { session, path, turn, key } => {
            let session = registry.open(session).await?;
            Reply::Begun { seq: commands::revert_file(&session, path, turn, key, caller).await? }
        }
        Request::Share { session, user, role } => share(broker, session, &user, role, caller).await?,
        Request::Type(keys) => {
            let viewer = peer.standing().subscriptions.viewer_for(&keys);
            session::type_into_terminal(&*registry.open(keys.session).await?, keys, viewer.as_deref())
                .await?;
            Reply::Done
        }

        // Queries about sessions.
        Request::List(list) => {
            let Listing { sessions, more } = lookup::list(registry, list, caller).await?;
            Reply::Sessions { sessions, more }
        }
        Request::Find(find) => {
            describe(registry, lookup::find(registry, find, caller).await?, Vec::new()).await?
        }
        Request::History { session, before, limit } => {
            Reply::Events { events: session::history(&*registry.open(session).await?, before, limit).await? }
        }
        Request::ReadResult { session, call, offset } => {
            read_result(&*registry.open(session).await?, call, offset, caller).await?
        }
        Request::Diff { session, stat } => {
            let bytes = commands::diff(&registry.open(session).await?, stat, caller).await?;
            Reply::Chunk { size: bytes.len() as u64, bytes: bytes.into() }
        }
        Request::Changes { session, path, turn, hunks } => {
            let query = commands::ChangeQuery { path, turn, hunks };
            Reply::Changes {
                changes: commands::change_set(&registry.open(session).await?, query, caller).await?,
            }
        }
        Request::Context { session } => Reply::Context {
            context: inspect::measure_context(&*registry.open(session).await?, caller).await?,
        },
        Request::Weigh { session, text } => Reply::Weight {
            tokens: commands::weigh_references(text, &registry.open(session).await?, caller).await?,
        },
        Request::Complete { text, session } => {
            let session = match session {
                Some(id) => Some(registry.open(id).await?),
                None => None,
            };
            Reply::Menu { items: commands::complete(text, session, caller).await? }
        }

        // Folders.
        Request::Doctor { folder } => {
            Reply::Checks { checks: doctor::examine(services, &folder, caller).await? }
        }
        Request::Search { folder, query, limit } => {
            search(peer, caller.real_folder(&folder)?, query, limit as usize).await?
        }
        Request::SessionFiles { folder, from } => {
            let folder = caller.real_folder(&folder)?;
            let environment = caller.environment();
            Reply::SessionFiles(
                services.blocking(move |_| Ok(import::list(from, &folder, &environment))).await?,
            )
        }
        Request::Memory { folder, action } => {
            let memory = Memory::of(&services.store, &caller.real_folder(&folder)?);
            Reply::Facts { facts: memory.perform(action, &caller.author.user).await? }
        }
        Request::Past { folder, query, places } => {
            let past = Past::of(&services.store, &caller.real_folder(&folder)?);
            if places {
                Reply::Places { places: past.places(&query).await?, words: query }
            } else {
                Reply::Text { text: past.browse(&query).await? }
            }
        }
        Request::Trust { folder } => {
            let folder = caller.real_folder(&folder)?;
            let text = services.blocking(move |it| trust::grant(&it.store, &folder)).await?;
            services.announce_new_rules();
            Reply::Text { text }
        }
    };
    let reply = match shared_session {
        Some(session) => guest_mask::mask_reply(&*registry.open(session).await?, reply).await?,
        None if caller.guest.is_some() => guest_mask::mask_rows(registry, reply).await?,
        None => reply,
    };
    Ok(Handled { reply, followed: None })
}

async fn describe(registry: &Registry, session: SessionId, warnings: Vec<String>) -> Result<Reply> {
    Ok(Reply::Session { session: Box::new(lookup::describe(registry, session).await?), warnings })
}

async fn discard(peer: &Peer, id: SessionId, caller: &Caller) -> Result<Reply> {
    let session = peer.broker.registry.open(id).await?;
    let own = peer.standing().subscriptions.count_following(id);
    if session.count_followers() <= own {
        session.apply(Intent::Discard, None, caller).await?;
    }
    Ok(Reply::Done)
}

async fn subscribe(peer: &Peer, request: Subscribe, caller: &Caller) -> Result<Handled> {
    peer.standing().subscriptions.check_room()?;
    let session = peer.broker.registry.open(request.session).await?;
    let is_owners_return = request.attach
        && request.terminal.is_none()
        && matches!(request.from, Start::Tail(_))
        && caller.guest.is_none();
    // It is read first, since to attach is to have seen all.
    let greeting = if is_owners_return { session::greeting(&session).await? } else { None };
    Ok(Handled {
        reply: greeting.map_or(Reply::Done, |text| Reply::Text { text }),
        followed: Some(Followed::open(session, &request, caller).await?),
    })
}

async fn read_result(session: &Session, call: Seq, offset: u64, caller: &Caller) -> Result<Reply> {
    let chunk = match caller.guest {
        Some(_) => guest_mask::read_result(session, call, offset, CHUNK_BYTES).await?,
        None => tools::read_stored(session.store(), session.id, call, offset, CHUNK_BYTES).await?,
    };
    let missing = || NotFound.because(format!("{call} is not a call with a result"));
    let Chunk { bytes, size } = chunk.ok_or_else(missing)?;
    Ok(Reply::Chunk { bytes: bytes.into(), size })
}

async fn search(peer: &Peer, folder: PathBuf, text: String, limit: usize) -> Result<Reply> {
    let on_progress = peer.outbox.index_progress();
    let found = peer.broker.services().blocking(move |services| {
        let stop = &CancellationToken::new();
        let query = Query { text: &text, limit, may_show: &|_| true, on_progress: &on_progress, stop };
        services.indexes.search(&folder, &query)
    });
    let Found { hits, unsearched } = found.await?;
    Ok(Reply::Hits { hits, unsearched })
}

async fn share(
    broker: &Broker,
    session: SessionId,
    user: &str,
    role: Option<Role>,
    caller: &Caller,
) -> Result<Reply> {
    let session = broker.registry.open(session).await?;
    let state = session.state().await;
    if role.is_none() && state.guests.has_link(user) {
        session.apply(Intent::RevokeLink(user.to_owned()), None, caller).await?;
        return Ok(Reply::Shared { socket: broker.guest_socket.open_or_close().await? });
    }
    let (uid, user) = match state.guests.uid_of(user) {
        Some(uid) => (uid, user.to_owned()),
        None => find_account(user).map(|uid| (uid, account_name(uid)))?,
    };
    ensure!(uid != rustix::process::geteuid().as_raw(), Invalid.because(format!("{user} owns this session")));
    if role.is_some() {
        // Nothing is granted that cannot be reached.
        broker.guest_socket.open().await?;
    }
    let shared = session.apply(Intent::Share { uid, user, role }, None, caller).await;
    let socket = broker.guest_socket.open_or_close().await?;
    shared?;
    Ok(Reply::Shared { socket })
}
