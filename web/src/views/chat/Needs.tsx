import { CirclePause, ClipboardCheck, TriangleAlert } from "lucide-preact";
import { isOwner } from "../../state/broker";
import { sendCommand } from "../../state/outbox";
import type { Session } from "../../state/session";
import { sentence } from "../../text/format";
import type { SessionInfo } from "../../wire";
import { useAction } from "../common/hooks";
import { ApprovalCard, QuestionCard } from "./ApprovalCard";
import { Card } from "./Card";

/** The card for whatever the session needs a person for, if anything. */
export function Needs({ session, info }: { session: Session; info: SessionInfo }) {
  const [isBusy, run] = useAction();
  const { pending, problem, state, attention } = info;
  const action = (label: string, command: string) =>
    isOwner.value && (
      <button type="button" class="button primary" onClick={() => run(() => sendCommand(info.id, command))}>
        {label}
      </button>
    );

  if (pending) {
    const Pending = pending.question ? QuestionCard : ApprovalCard;
    return <Pending key={`${pending.id} ${pending.subject}`} session={session} approval={pending} />;
  }
  if (attention === "plan") {
    return (
      <Card
        icon={ClipboardCheck}
        title="The plan is ready"
        isBusy={isBusy}
        actions={action("Proceed", "/proceed")}
      >
        <p>Nothing has been changed yet. A message amends the plan.</p>
      </Card>
    );
  }
  if (state === "waiting" || state === "interrupted") {
    return (
      <Card
        icon={CirclePause}
        title="The turn is paused"
        isBusy={isBusy}
        actions={action("Resume", "/resume")}
      >
        <p>{sentence(problem ?? "It goes on when you resume it")}</p>
      </Card>
    );
  }
  if (state === "failed") {
    return (
      <Card icon={TriangleAlert} title="The turn failed">
        <p>The cause is above. Send a message to try again.</p>
      </Card>
    );
  }
  return null;
}
