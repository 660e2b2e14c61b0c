import { CircleOff } from "lucide-preact";
import { isOwner } from "../../state/broker";
import { shownTab } from "../../state/route";
import type { Session } from "../../state/session";
import { sessions } from "../../state/sessions";
import type { EndReason } from "../../wire";
import { Changes } from "../changes/Changes";
import { Chat } from "../chat/Chat";
import { Link } from "../common/Link";
import { Loading, Notice } from "../common/Notice";
import { Usage } from "../usage/Usage";
import { Header } from "./Header";
import { LiveTerminal } from "./LiveTerminal";

const ENDINGS: Partial<Record<EndReason, string>> = {
  detached: "Another client has detached this page.",
  removed: "This session has been removed.",
  unshared: "The owner has stopped sharing this session.",
  failed: "The broker could not go on. Its log has the cause.",
};

export function SessionView({ session }: { session: Session }) {
  const info = session.info.value;
  const known = info ?? sessions.value.get(session.id);
  const ending = session.failure.value ?? (session.ended.value && ENDINGS[session.ended.value]);
  if (ending) {
    return (
      <Notice icon={CircleOff} title="This session is not shown">
        <p role="alert">{ending}</p>
        <button type="button" class="button" onClick={() => location.reload()}>
          Try again
        </button>
        {isOwner.value && <Link to="/">All sessions</Link>}
      </Notice>
    );
  }
  const Tab = { chat: Chat, changes: Changes, usage: Usage }[shownTab.value];
  return (
    <>
      {known && <Header session={session} info={known} />}
      {info ? <Tab session={session} info={info} /> : <Loading what="Opening the session" />}
      {session.terminal.value !== undefined && (
        <LiveTerminal session={session} terminal={session.terminal.value} />
      )}
    </>
  );
}
