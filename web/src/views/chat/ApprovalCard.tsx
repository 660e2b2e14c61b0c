import { Globe, MessageCircleQuestionMark, ShieldQuestionMark } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { FieldsOf } from "../../protocol";
import { broker } from "../../state/broker";
import type { Session } from "../../state/session";
import { sentence } from "../../text/format";
import { readPatch } from "../../text/patch";
import { visible } from "../../text/plain";
import type { Approval, CallKind } from "../../wire";
import { Confirm } from "../common/Confirm";
import { useAction } from "../common/hooks";
import { Markdown } from "../common/Markdown";
import { Patch } from "../common/Patch";
import { Card } from "./Card";

interface Props {
  session: Session;
  approval: Approval;
}

/** The answer names its approval, so the second of two people is told who was first. */
export function answer({ session, approval }: Props, verdict: FieldsOf<"answer">): Promise<unknown> {
  return broker.ask("answer", { session: session.id, approval: approval.id, ...verdict });
}

const DEEDS: Partial<Record<CallKind, string>> = {
  edit: "change a file",
  run: "run a command",
  fetch: "fetch a page",
};

function deed({ session, approval }: Props): string {
  if (approval.tool === "network") return "reach a host";
  const call = session.events.value.findLast(({ seq }) => seq === approval.id);
  return (call?.type === "tool_call" && DEEDS[call.kind]) || `use ${approval.tool}`;
}

export function ApprovalCard(props: Props) {
  const { tool, subject, why, diff, agent, choices = [], rules = [] } = props.approval;
  const [isBusy, run] = useAction();
  const [isExplaining, setExplaining] = useState(false);
  const patch = useMemo(() => (diff ? readPatch(diff) : undefined), [diff]);
  const button = (look: string, label: string, verdict: FieldsOf<"answer">) => (
    <button type="button" class={`button ${look}`} onClick={() => run(() => answer(props, verdict))}>
      {label}
    </button>
  );
  const isHost = tool === "network";
  const lasting = choices.filter(({ scope }) => scope !== "once");
  const unnamedRules = rules.filter((rule) => !lasting.some(({ label }) => label.includes(rule)));
  const actions = (
    <>
      {button("", "Deny", { allow: false })}
      {button("primary", isHost ? "Allow for now" : "Allow once", { allow: true })}
      <div class="other-actions">
        {lasting.map(({ scope, label }) =>
          button("plain", `Allow ${visible(label)}`, { allow: true, scope }),
        )}
        <button type="button" class="button plain" onClick={() => setExplaining(true)}>
          Deny, and say why…
        </button>
      </div>
    </>
  );
  return (
    <>
      <Card
        icon={isHost ? Globe : ShieldQuestionMark}
        title={`${agent ?? "The agent"} asks to ${deed(props)}`}
        isBusy={isBusy}
        actions={props.session.role.value === "drive" && actions}
      >
        <pre class="subject">{visible(subject)}</pre>
        {patch && <Patch lines={patch} path={subject} />}
        {why && <p class="why">Why it asks: {sentence(visible(why))}</p>}
        {unnamedRules.length > 0 && <p class="why">A lasting choice allows {visible(rules.join(", "))}.</p>}
      </Card>
      {isExplaining && (
        <Confirm
          title="Deny"
          verb="Deny"
          act={(fields) => answer(props, { allow: false, reason: String(fields.get("reason")) })}
          onClose={() => setExplaining(false)}
        >
          <label>
            What should the agent do instead?
            <textarea name="reason" rows={3} required autofocus />
          </label>
        </Confirm>
      )}
    </>
  );
}

export function QuestionCard(props: Props) {
  const { subject, agent, options = [] } = props.approval;
  const [isBusy, run] = useAction();
  const actions = options.map((option) => (
    <button
      type="button"
      class="button option"
      onClick={() => run(() => answer(props, { allow: true, reason: option }))}
    >
      {option}
    </button>
  ));
  return (
    <Card
      icon={MessageCircleQuestionMark}
      title={`${agent ?? "The agent"} has a question`}
      isBusy={isBusy}
      actions={props.session.role.value === "drive" && options.length > 0 && actions}
    >
      <Markdown text={subject} />
    </Card>
  );
}
