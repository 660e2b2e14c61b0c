import { broker, isOwner } from "../../state/broker";
import type { Session } from "../../state/session";
import type { SessionInfo } from "../../wire";
import { useLoaded } from "../common/hooks";
import { ContextPanel } from "./ContextPanel";
import { loadReplies } from "./replies";
import { DaysPanel, SpendingPanel } from "./SpendingPanel";

export function Usage({ session, info }: { session: Session; info: SessionInfo }) {
  const version = session.events.value.findLast(
    ({ type }) => type === "assistant" || type === "compaction",
  )?.seq;
  const context = useLoaded(() => broker.get("context", "context", { session: info.id }), version);
  const { value: replies = [] } = useLoaded(() => loadReplies(session), version);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div class="scroller" tabIndex={0}>
      <div class="column panels">
        {context.failure && <p class="failure">{context.failure}</p>}
        {context.value && <ContextPanel report={context.value.context} replies={replies} />}
        <SpendingPanel spent={info.spent} replies={replies} />
        {isOwner.value && <DaysPanel version={version} />}
      </div>
    </div>
  );
}
