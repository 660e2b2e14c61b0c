// Generated from the types in shared/src by scripts/build-web. Do not edit.

export type Answer = { session: SessionId,
/**
 * Without it, whichever approval is pending.
 */
approval: Seq | null, allow: boolean,
/**
 * Takes the choice that [`crate::Approval::scope_of_always`] names.
 */
always: boolean,
/**
 * Takes the approval's choice with this scope.
 */
scope?: ApprovalScope | null,
/**
 * Passed on to the model with a refusal.
 */
reason: string | null, };

export type Appearance = {
/**
 * This is `classic`, `light` or `dark`, or empty until the session's settings have been read.
 */
theme: string, git_bar: boolean,
/**
 * The input has the modes and keys of vim.
 */
vim: boolean,
/**
 * The terminal is sent no notices for the desktop.
 */
no_notices: boolean,
/**
 * What the user has rebound, by the name of the action.
 */
keys: { [key in string]: string }, };

export type Approval = {
/**
 * The `seq` of the tool call.
 */
id: Seq, tool: string,
/**
 * The exact command or path.
 */
subject: string, why: string, diff?: string | null,
/**
 * `subject` is a question, and the next message answers it.
 */
question?: boolean,
/**
 * The answers that a question offers. Any other words answer it too.
 */
options?: Array<string>,
/**
 * The sub-agent that asks, and to which the answer goes.
 */
agent?: string | null,
/**
 * The ways in which it can be allowed. Any approval can be allowed once, whether or not that is listed.
 */
choices?: Array<ApprovalChoice>,
/**
 * A lasting choice adds these to the rules that allow. Without any, it allows exactly this call.
 */
rules?: Array<string>, };

export type ApprovalChoice = { scope: ApprovalScope,
/**
 * This finishes a sentence that begins with "Allow", such as `npm test * in this project`.
 */
label: string, };

export type ApprovalScope = "once" | "session" | "project" | "everywhere" | "unknown";

export type Attached = { label: string,
/**
 * An estimate of the tokens that it takes.
 */
tokens: number, };

export type Attention = "approval" | "question" | "plan" | "suggestion" | "limit" | "goal" | "disk" | "interrupted" | "failed" | "unknown";

export type Author = { user: string, terminal?: string | null, };

export type BrokerInfo = { pid: number, version: string, protocol: number, socket: string, database: string, log: string, sessions: number,
/**
 * The number of sessions in memory: those that work or have a client.
 */
loaded: number, };

export type CacheMisses = { cause: MissCause, requests: number, tokens: number,
/**
 * The dollars that hits would have saved, if that is known.
 */
cost: number | null, };

export type Call = { id: RequestId, request: Request, };

export type CallKind = "read" | "search" | "edit" | "run" | "fetch" | "agent" | "ask" | "plan" | "other";

export type ChangeKind = "added" | "removed" | "modified";

export type ChangeSet = { files: Array<FileDiff>,
/**
 * This is more than `files` has if they would not fit in a frame.
 */
total: number,
/**
 * This says which changes they are, such as `against main` or `in turn 2, “add a test”`.
 */
scope: string,
/**
 * The number of the session's latest turn.
 */
turns: number,
/**
 * This sentence names the files that are left out because someone else may have changed them.
 */
doubt: string | null, };

export type Check = { name: string, found: string,
/**
 * How to mend what was found, if it is a fault.
 */
fix: string | null, };

export type CommandChanges = {
/**
 * These are the first of them, if their paths would take too much of a frame.
 */
files: Array<FileChange>, total: number, };

export type Compaction = { kind: CompactionKind, trigger: Trigger,
/**
 * The tokens in the context before the compaction.
 */
before: number,
/**
 * The tokens in the context after it.
 */
after: number,
/**
 * Whether a model summarised what left.
 */
summarised: boolean,
/**
 * What the summary cost.
 */
usage: Usage, };

export type CompactionKind = "shallow" | "clear" | "undo" | "deep";

export type ContextParts = { system: number, tools: number, guides: number, memory: number, summary: number, ledger: number,
/**
 * The parts of files that a compaction or a pruning has kept.
 */
excerpts: number, messages: number, tool_results: number, };

export type ContextReport = { window: number,
/**
 * The tokens that are kept free for the reply.
 */
reserve: number,
/**
 * The number of turns since the last compaction.
 */
turns: number, max_turns: number, parts: ContextParts, model: string,
/**
 * The names of the tools that the model is offered.
 */
tools: Array<string>, used: number, budget: number,
/**
 * The size at which the context is compacted, or nil if automatic compaction is off.
 */
compacts_at: number | null,
/**
 * The context will be compacted before the next request.
 */
will_compact: boolean, };

export type Create = { workspace: string, name: string | null, kind: SessionKind, settings: Array<string>,
/**
 * Gives it a git worktree of its own.
 */
worktree: boolean,
/**
 * Lets it start sub-agents.
 */
multi: boolean,
/**
 * Makes a resend harmless: the same key gives the same session.
 */
key: string | null, };

export type Delta = { source: Source,
/**
 * The text replaces what this source sent before.
 */
reset: boolean, text: string, };

export type EndReason = "detached" | "killed" | "removed" | "unshared" | "broker_stopped" | "failed";

export type Event = { seq: Seq, at: Timestamp, } & ({ "type": "created", name: string, workspace: string, }
| { "type": "renamed", name: string, by: Author, }
| { "type": "configured", settings: Array<string>, by: Author, }
| { "type": "queued", text: string, author: Author, }
| { "type": "user", text: string, author: Author,
/**
 * The `queued` event that this delivers.
 */
queued?: Seq | null, attached?: Array<Attached>,
/**
 * No person wrote it: it tells the agent of a verdict, a report or the like.
 */
automatic?: boolean, }
| { "type": "staged", attached: Array<Attached>, by: Author, }
| { "type": "assistant", text: string, thinking?: string,
/**
 * The reply was cut off by an interrupt or a restart.
 */
partial: boolean, usage: Usage, }
| { "type": "tool_call", name: string,
/**
 * JSON text as the model wrote it, valid or not.
 */
arguments: string,
/**
 * The argument that matters to a reader: the command, the path or the pattern.
 */
subject: string, kind: CallKind, }
| { "type": "approval_asked" } & Approval | { "type": "approval_answered", id: Seq, allow: boolean, always?: boolean,
/**
 * How far the answer reaches, if it is for `always`.
 */
scope?: ApprovalScope | null, by: Author, reason?: string | null, }
| { "type": "tool_started", call: Seq, }
| { "type": "tool_result", call: Seq, status: ToolStatus,
/**
 * What the model was given.
 */
text: string,
/**
 * The result is longer than `text`, and `read_result` has all of it.
 */
clipped: boolean, diff?: string | null,
/**
 * The file that the call changed.
 */
changed?: string | null,
/**
 * The files that a command changed.
 */
changes?: CommandChanges | null, }
| { "type": "turn_ended", outcome: Outcome, error?: string | null, by?: Author | null,
/**
 * A turn without a message, such as an undo, has none.
 */
tally?: TurnTally | null, }
| { "type": "epoch", model: string, }
| { "type": "chore_asked", by: Author, }
| { "type": "compaction" } & Compaction | { "type": "concluded", text: string, failed: boolean, }
| { "type": "remark", about: string, text: string, }
| { "type": "todos", todos: Array<Todo>, }
| { "type": "withdrawn", queued: Seq, by: Author, }
| { "type": "not_compacted", reason: string, failed: boolean,
/**
 * Nobody asked for this compaction, so it ends no chore.
 */
automatic?: boolean, }
| { "type": "instruction", text: string, lifetime: Lifetime, by: Author, }
| { "type": "unpinned", id: Seq, by: Author, }
| { "type": "note", guide?: string | null, }
| { "type": "notice", text: string, }
| { "type": "suspended", reason: string, }
| { "type": "resumed", by?: Author | null, }
| { "type": "shared", user: string, role: Role | null, by: Author, }
| { "type": "joined", who: Author, }
| { "type": "left", who: Author, }
| { "type": "suggested", text: string, author: Author, }
| { "type": "decided", suggestion: Seq, accepted: boolean, by: Author, }
| { "type": "imported", name: string, workspace: string, }
| { "type": "killed", by: Author, }
| { "type": "reopened" }
| { "type": "unknown" });

export type Fact = { id: number, text: string, scope: Scope, source: string, at: Timestamp, };

export type Failure = { code: FailureCode, message: string, };

export type FailureCode = "unsupported" | "invalid" | "not_found" | "forbidden" | "conflict" | "failed";

export type FileChange = {
/**
 * The path is relative to the workspace.
 */
path: string, how: ChangeKind, };

export type FileDiff = {
/**
 * The path is relative to the workspace.
 */
path: string, how: ChangeKind,
/**
 * The path that it had before it was renamed.
 */
from?: string | null,
/**
 * This and `removed` count lines.
 */
added: number, removed: number,
/**
 * What no hunk can tell, such as that the file is binary.
 */
remark?: string | null,
/**
 * Its hunks, written as the `diff` of a tool's result is. Without them, ask for this path.
 */
diff?: string | null, };

export type FileKind = "image" | "video" | "media" | "any";

export type Find = { "name": string }
| { "prefix": string }
| { "latest": { folder: string, oneshots: boolean, } }
| { "addressed": { folder: string, } };

export type Fork = { session: SessionId,
/**
 * How many turns it keeps. Without it, all.
 */
turns: number | null, name: string | null, worktree: boolean, key: string | null, };

export type ForwardedPort = { port: number,
/**
 * The broker's machine reaches the server here, such as at `127.0.0.1:41873`.
 */
address: string, };

export type Gauge = { used: number, budget: number,
/**
 * The size at which the context is compacted, or nil if automatic compaction is off.
 */
compacts_at: number | null,
/**
 * The context will be compacted before the next request.
 */
will_compact: boolean, };

export type GitStatus = { branch: string,
/**
 * This and `behind` count commits against the branch's upstream.
 */
ahead: number, behind: number,
/**
 * This and `removed` count lines against the last commit.
 */
added: number, removed: number, untracked: number, };

export type Grant = { user: string, role: Role,
/**
 * Only a link has this.
 */
expires?: Timestamp | null, };

export type Grouping = "day" | "session" | "model" | "project" | "purpose";

export type Hit = {
/**
 * The file's path, relative to the workspace.
 */
path: string,
/**
 * Lines count from 1, and the passage includes both of these.
 */
start_line: number, end_line: number, score: number,
/**
 * What the passage defines.
 */
symbol: string | null, text: string, };

export type Identify = {
/**
 * A connection can give rights up, and cannot take them back.
 */
role: Role,
/**
 * Tells one person's clients apart, such as `pts/3`.
 */
terminal: string | null, environment: Array<[string, string]> | null,
/**
 * The token of a link. The connection is that link's guest from then on, and is closed if it is refused.
 */
link: string | null, };

export type InlineImage = { name: string, base64: string, };

export type Keys = { session: SessionId, terminal: Seq, text: string,
/**
 * Rows and columns to resize it to.
 */
size: [number, number] | null, };

export type Land = { session: SessionId,
/**
 * The landings that these sessions have under way come first.
 */
after: Array<SessionId>,
/**
 * This takes the place of `land.check`.
 */
check: string | null, squash: boolean,
/**
 * The worktree stays, and the session in it.
 */
keep: boolean,
/**
 * This takes the place of the branch that the worktree started from.
 */
onto: string | null,
/**
 * It lands even what the agent has left half done.
 */
force: boolean, key: string | null, };

export type Lifetime = { "type": "turns", turns: number, }
| { "type": "until", at: Timestamp, }
| { "type": "pinned" };

export type List = {
/**
 * Only this many, besides those with an open turn or a terminal. One-shots are the first to go.
 */
latest: number | null,
/**
 * The last of a reply that had `more`.
 */
after: SessionId | null,
/**
 * Only those of this folder's repository, in any of its worktrees.
 */
folder: string | null, };

export type LogLevel = "error" | "warn" | "info" | "debug" | "trace";

export type MenuItem = {
/**
 * The whole input once this item is chosen.
 */
text: string, label: string, help: string,
/**
 * What the setting that it stands for is set to now.
 */
value: string,
/**
 * `text` is complete, so choosing the item can send it.
 */
send: boolean,
/**
 * Why the item does not apply, if it does not.
 */
unavailable: string | null,
/**
 * The heading that a command stands under. The whole list comes group by group.
 */
group: string,
/**
 * It ends work, takes it back or answers for the person. Only its name in full may send it.
 */
destructive: boolean,
/**
 * Its name does not begin with what was typed, so it must not be chosen by default.
 */
loose: boolean,
/**
 * `text` wants the path of such a file on the client's machine, which only the client can list.
 */
file: FileKind | null, };

export type Message = { "type": "reply", id: RequestId, reply: Reply, }
| { "type": "failure", id: RequestId, failure: Failure, }
| { "type": "update", subscription: RequestId, update: Update, }
| { "type": "progress", text: string, percent?: number | null, }
| { "type": "bye", reason: EndReason, }
| { "type": "unknown" };

export type MissCause = "model_switch" | "undo" | "compaction" | "settings" | "idle" | "wait" | "provider";

export type OtherAgent = "claude" | "codex" | "pi";

export type Outcome = "done" | "interrupted" | "failed";

export type PageHello = {
/**
 * This is the owner's token, or a link's.
 */
token: string,
/**
 * The owner wants the broker started if none runs.
 */
start: boolean, };

export type PageWelcome = { "type": "admitted",
/**
 * The folder that `snaga web` runs in, or nil for a guest.
 */
folder: string | null,
/**
 * This changes with the page's files, so that an open page can tell when it is out of date.
 */
edition: string, }
| { "type": "refused", reason: string, }
| { "type": "later", reason: string, }
| { "type": "stopped" };

export type Place = { session: SessionId,
/**
 * The session's name.
 */
name: string,
/**
 * The event that shows it. Without one, the place is the session's end.
 */
seq: Seq | null, at: Timestamp,
/**
 * Who said it: a person, the agent or a tool.
 */
who: string,
/**
 * One line of plain text, which has the match near its start.
 */
text: string, };

export type QueuedMessage = { seq: Seq, author: Author,
/**
 * The start of the text. The `queued` event has all of it.
 */
preview: string, };

export type Remember = { "list": { query: string, } }
| { "add": { text: string, scope: Scope, } }
| { "edit": { id: number, text: string, } }
| { "forget": { id: number, } };

export type Reply = { "type": "done" }
| { "type": "broker" } & BrokerInfo | { "type": "sessions", sessions: Array<SessionInfo>,
/**
 * There are more sessions, which did not fit in this frame.
 */
more?: boolean, }
| { "type": "session", session: SessionInfo, warnings: Array<string>, }
| { "type": "events", events: Array<Event>, }
| { "type": "chunk", bytes: Uint8Array, size: number, }
| { "type": "stored", seq: Seq, }
| { "type": "suggested", seq: Seq, }
| { "type": "shared", socket: string | null, }
| { "type": "begun", seq: Seq, }
| { "type": "landing", seq: Seq, }
| { "type": "context", context: ContextReport, }
| { "type": "text", text: string, }
| { "type": "detach" }
| { "type": "switch", session: SessionId, name: string, }
| { "type": "terminal", terminal: Seq, }
| { "type": "review", turn: number | null, }
| { "type": "changes", changes: ChangeSet, }
| { "type": "places", words: string, places: Array<Place>, }
| { "type": "draft", text: string, }
| { "type": "answered", approval: Approval, }
| { "type": "fetch", path: string, limit: number, }
| { "type": "facts", facts: Array<Fact>, }
| { "type": "session_files" } & SessionFiles | { "type": "violations", violations: Array<string>, }
| { "type": "checks", checks: Array<Check>, }
| { "type": "hits", hits: Array<Hit>,
/**
 * This sentence names the files that could not be searched.
 */
unsearched?: string | null, }
| { "type": "usage", report: UsageReport, }
| { "type": "menu", items: Array<MenuItem>, }
| { "type": "weight", tokens: number, }
| { "type": "link", address: string, text: string, }
| { "type": "unknown" };

export type Request = { "identify": Identify }
| { "broker": Record<symbol, never> }
| { "list": List }
| { "find": Find }
| { "create": Create }
| { "fork": Fork }
| { "configure": { session: SessionId, settings: Array<string>, } }
| { "subscribe": Subscribe }
| { "watch": {
/**
 * This shortens the first listing, as it does a `list`. Any session is sent once it changes.
 */
latest?: number | null, } }
| { "focus": { focused: boolean, } }
| { "unsubscribe": { subscription: RequestId, } }
| { "history": { session: SessionId, before: Seq, limit: number, } }
| { "read_result": { session: SessionId, call: Seq, offset: number, } }
| { "context": { session: SessionId, } }
| { "send": Submit }
| { "answer": Answer }
| { "type": Keys }
| { "interrupt": { session: SessionId,
/**
 * Answer once the turn has ended, and not at once.
 */
wait: boolean, } }
| { "resume": { session: SessionId, } }
| { "rename": { session: SessionId, name: string, } }
| { "kill": { session: SessionId, } }
| { "remove": { session: SessionId,
/**
 * Answer with what became of the session's worktrees, as text.
 */
report?: boolean, } }
| { "discard": { session: SessionId, } }
| { "land": Land }
| { "diff": { session: SessionId,
/**
 * Only a line for each file is wanted.
 */
stat: boolean, } }
| { "changes": { session: SessionId, path: string | null,
/**
 * Only what the turn with this number has changed is wanted.
 */
turn: number | null,
/**
 * A list is to bring the hunks of as many files as fit.
 */
hunks: boolean, } }
| { "revert_file": { session: SessionId, path: string,
/**
 * Only what the turn with this number has changed goes.
 */
turn: number | null, key: string | null, } }
| { "upload": {
/**
 * The key of the `send` that it is for.
 */
key: string, offset: number, bytes: Uint8Array,
/**
 * The file is a program. Only the first piece need say so.
 */
executable?: boolean, } }
| { "doctor": { folder: string, } }
| { "complete": { text: string, session: SessionId | null, } }
| { "weigh": { session: SessionId, text: string, } }
| { "share": { session: SessionId, user: string, role: Role | null, } }
| { "backup": { file: string, session: SessionId | null, } }
| { "import": { file: string, workspace: string, name: string | null, key: string | null, } }
| { "session_files": { folder: string, from: OtherAgent, } }
| { "validate": { schema: string, instance: string | null, } }
| { "upgrade": { executable: string, key: string, } }
| { "search": { folder: string, query: string, limit: number, } }
| { "serve": {
/**
 * Links lead here.
 */
address: string,
/**
 * Confined commands cannot reach this port of the loopback.
 */
port: number, } }
| { "usage": UsageQuery }
| { "log_level": { level: LogLevel, } }
| { "trust": { folder: string, } }
| { "memory": { folder: string, action: Remember, } }
| { "past": { folder: string, query: string,
/**
 * Answer with places, and not with text.
 */
places?: boolean, } };

export type RequestId = number;

export type Retry = { at: Timestamp, attempt: number, cause: string, };

export type Role = "watch" | "suggest" | "drive" | "unknown";

export type Scope = "user" | "project";

export type Screen = { terminal: Seq, rows: number, columns: number,
/**
 * Escape sequences that draw it on an empty terminal of that size.
 */
drawing: string, text: string,
/**
 * How its command ended. No screen follows this one.
 */
ending: string | null, };

export type Seq = number;

export type SessionFile = { path: string, modified: Timestamp, bytes: number,
/**
 * This is the start of its first message.
 */
title: string, };

export type SessionFiles = {
/**
 * The latest comes first.
 */
files: Array<SessionFile>,
/**
 * This is the folder in which they were looked for.
 */
searched: string,
/**
 * So many files there are compressed, and cannot be read.
 */
compressed: number, };

export type SessionId = number;

export type SessionInfo = { id: SessionId,
/**
 * A person's own session keeps this until it is killed or removed. A `status` update does not have it.
 */
number: number | null, name: string, title: string, state: SessionState,
/**
 * Why it needs a person, if it does.
 */
attention: Attention | null,
/**
 * One of the owner's clients shows it on a screen that has the focus.
 */
in_view: boolean, clients: number, viewers: Array<Viewer>, workspace: string,
/**
 * The workspace no longer exists. Only a listing says so, and no status of a subscription.
 */
folder_gone: boolean, branch: string | null,
/**
 * What its worktree holds, or nil if it works in none.
 */
unlanded: Unlanded | null, model: string | null,
/**
 * `model` is the fallback, and stands in for this one.
 */
fallback_for: string | null, permission: string | null, mode: string | null,
/**
 * A few words on what confines its commands. It is known while a client shows a session without a message.
 */
sandbox: string | null, oneshot: boolean,
/**
 * The session can start sub-agents.
 */
multi: boolean,
/**
 * The session whose sub-agent it is.
 */
lead: SessionId | null, todos: Array<Todo>,
/**
 * The open turn has written `todos`, so the agent is working through them.
 */
todos_current: boolean, terminals: Array<Terminal>, timers: Array<TimerInfo>,
/**
 * The servers that run in the sandbox.
 */
ports: Array<ForwardedPort>,
/**
 * The broker keeps this up to date while a client is attached and `appearance.git_bar` is set.
 */
git: GitStatus | null,
/**
 * A line each on the goal, the workflow and the like.
 */
progress: Array<string>, last_activity: Timestamp,
/**
 * When its open turn began, or nil if no turn is open.
 */
turn_began: Timestamp | null,
/**
 * How many turns the agent has brought to their end. A quick one may show in nothing else.
 */
turns_done: number,
/**
 * The number of replies that no client has been shown, up to 999.
 */
unread: number,
/**
 * The latest event.
 */
seq: Seq, pending: Approval | null, queued: Array<QueuedMessage>, suggestions: Array<QueuedMessage>,
/**
 * What will go with the next message.
 */
staged: Array<Attached>, guests: Array<Grant>,
/**
 * Clients should ring when it stops working.
 */
bell: boolean, appearance: Appearance, retry: Retry | null, context: Gauge | null,
/**
 * The dollars of `spent`.
 */
cost: number | null,
/**
 * This includes its side calls and its sub-agents.
 */
spent: Spending,
/**
 * A model is writing the summary for a compaction.
 */
compacting: boolean,
/**
 * Why the session has failed, is interrupted, or waits with nothing `pending`.
 */
problem: string | null, };

export type SessionKind = "interactive" | "oneshot" | "ephemeral";

export type SessionNews = {
/**
 * These have appeared or changed, and each takes the place of what was known of it.
 */
sessions: Array<SessionInfo>,
/**
 * These have been removed, or are no longer shared with this guest.
 */
gone: Array<SessionId>,
/**
 * The first listing is now whole, and holds these. Any other that was known before it is gone.
 */
listed: Array<SessionId> | null, };

export type SessionState = "idle" | "working" | "waiting" | "interrupted" | "failed" | "stopped" | "unknown";

export type Source = { "type": "reply" }
| { "type": "thinking" }
| { "type": "calls" }
| { "type": "output", call: Seq, }
| { "type": "unknown" };

export type Spending = {
/**
 * This includes `cached` and `cache_written`.
 */
input: number, cached: number, cache_written: number,
/**
 * This includes `reasoning`.
 */
output: number, reasoning: number,
/**
 * The dollars that are known, or nil if none are.
 */
cost: number | null,
/**
 * The true sum may be larger, because some requests are `unpriced` or `uncounted`.
 */
partial: boolean, requests: number,
/**
 * So many of the requests went to a model whose price is not known.
 */
unpriced: number,
/**
 * So many broke off before the server's last count, or came with none.
 */
uncounted: number, };

export type Start = { "after": Seq }
| { "tail": number };

export type Submit = { session: SessionId,
/**
 * A message or a slash command.
 */
text: string,
/**
 * Makes a resend harmless: a session stores one message for each key.
 */
key: string | null,
/**
 * Nobody will answer an approval in this turn, so refuse what would need one.
 */
unattended: boolean,
/**
 * The file that a `fetch` asked for has been uploaded.
 */
uploaded: boolean,
/**
 * The approval that the person had before them as they wrote. A message denies it, as the reason.
 * With [`Submit::TYPED_AHEAD`], the message answers nothing.
 */
approval?: Seq | null,
/**
 * The client takes a `review` or `places` for an answer, in place of text.
 */
views?: boolean,
/**
 * These go with the message.
 */
images?: Array<InlineImage>, };

export type Subscribe = { session: SessionId, from: Start,
/**
 * Counts this client among the viewers, and reopens a stopped session for a driver.
 */
attach: boolean, detach_others: boolean,
/**
 * Sends text while it streams, and not only once it is in the log.
 */
deltas: boolean,
/**
 * Sends this terminal's screens, and nothing else.
 */
terminal: Seq | null, };

export type Terminal = { id: Seq,
/**
 * People know it by this. It is never the `id` of another open terminal.
 */
number: number, command: string,
/**
 * The agent started it, and is told when it ends.
 */
is_agents: boolean, };

export type TimerInfo = { number: number, due: Timestamp,
/**
 * When it fires, in words, such as `every 10m`.
 */
schedule: string,
/**
 * The start of the message.
 */
preview: string, };

export type Timestamp = number;

export type Todo = { text: string, done: boolean, };

export type ToolStatus = "ok" | "refused" | "interrupted" | "error";

export type Trigger = "asked" | "turns" | "headroom" | "overflow" | "tokens";

export type TurnTally = { milliseconds: number, tokens: number,
/**
 * The dollars that are known, or nil if none are.
 */
cost: number | null,
/**
 * The true cost may be larger.
 */
partial: boolean, };

export type Unlanded = {
/**
 * The branch that the work lands on, or nil if the worktree started from a detached `HEAD`.
 */
base: string | null,
/**
 * The number of commits.
 */
ahead: number,
/**
 * This, `added` and `removed` count what is not committed too.
 */
files: number, added: number, removed: number, };

export type Update = { "type": "events", events: Array<Event>, }
| { "type": "status", session: SessionInfo, }
| { "type": "delta" } & Delta | { "type": "screen" } & Screen | { "type": "sessions" } & SessionNews | { "type": "ended", reason: EndReason, }
| { "type": "unknown" };

export type Usage = { input: number, output: number, cached: number, cache_written: number, reasoning: number,
/**
 * The cost in US dollars, if a price is known.
 */
cost: number | null, };

export type UsageQuery = {
/**
 * Only requests that ended at this time or later count.
 */
since: Timestamp, by: Grouping, };

export type UsageReport = { total: Spending,
/**
 * Days are in order, and anything else has the dearest first.
 */
rows: Array<UsageRow>,
/**
 * The largest comes first.
 */
cache_misses: Array<CacheMisses>, };

export type UsageRow = { name: string,
/**
 * This includes `cached` and `cache_written`.
 */
input: number, cached: number, cache_written: number,
/**
 * This includes `reasoning`.
 */
output: number, reasoning: number,
/**
 * The dollars that are known, or nil if none are.
 */
cost: number | null,
/**
 * The true sum may be larger, because some requests are `unpriced` or `uncounted`.
 */
partial: boolean, requests: number,
/**
 * So many of the requests went to a model whose price is not known.
 */
unpriced: number,
/**
 * So many broke off before the server's last count, or came with none.
 */
uncounted: number, };

export type Viewer = { who: Author, role: Role,
/**
 * This is the subscription that receives the status.
 */
you: boolean, };
