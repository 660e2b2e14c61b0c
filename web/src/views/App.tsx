import { MessagesSquare } from "lucide-preact";
import { broker, isOwner, token } from "../state/broker";
import { shownId } from "../state/route";
import { shown } from "../state/shown";
import { Banner } from "./Banner";
import { Loading, Notice } from "./common/Notice";
import { Gate, Unreachable } from "./Gate";
import { SessionList } from "./list/SessionList";
import { SessionView } from "./session/SessionView";
import { Toasts } from "./Toasts";

export function App() {
  const health = broker.health.value;
  if (token === undefined) return <Gate />;
  if (health.type === "refused") return <Gate refusal={health.reason} />;
  if (!broker.admission.value) return <Unreachable />;
  return (
    <main class={`app ${shownId.value === undefined && isOwner.value ? "at-list" : "at-session"}`}>
      <Banner />
      {isOwner.value && <SessionList />}
      <div class="stage">
        <Stage />
      </div>
      <Toasts />
    </main>
  );
}

function Stage() {
  if (shown.value) return <SessionView key={shown.value.id} session={shown.value} />;
  if (shownId.value !== undefined || !isOwner.value) return <Loading what="Opening the session" />;
  return (
    <Notice icon={MessagesSquare} title="Choose a session">
      <p>Those that need you are at the top of the list.</p>
    </Notice>
  );
}
