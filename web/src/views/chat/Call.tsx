import {
  Ban,
  Bot,
  CircleAlert,
  FileText,
  Globe,
  Hand,
  ListChecks,
  LoaderCircle,
  type LucideIcon,
  MessageCircleQuestionMark,
  Pencil,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import type { EventOf } from "../../protocol";
import type { Session } from "../../state/session";
import { narrate } from "../../text/narration";
import { countChanges, readPatch } from "../../text/patch";
import { lastLines, output, visible } from "../../text/plain";
import type { CallKind, Seq } from "../../wire";
import { LineCounts } from "../common/Patch";
import { CallDetails } from "./CallDetails";

const SUBJECT_LENGTH = 300;
const FOLDED_OUTPUT_LINES = 6;

const KINDS: Record<CallKind, [LucideIcon, string?]> = {
  read: [FileText, "Read"],
  search: [Search, "Search"],
  edit: [Pencil, "Edit"],
  run: [SquareTerminal, "Run"],
  fetch: [Globe, "Fetch"],
  agent: [Bot, "Agent"],
  ask: [MessageCircleQuestionMark, "Ask"],
  plan: [ListChecks, "Update the to-do list"],
  other: [Wrench],
};

export interface CallEvents {
  call: EventOf<"tool_call">;
  isAsking?: boolean;
  answer?: EventOf<"approval_answered">;
  result?: EventOf<"tool_result">;
}

/** A tool call on one line, which unfolds. The end of its output shows while it runs. */
export function Call({ session, call, isAsking, answer, result }: CallEvents & { session: Session }) {
  const [isOpen, setOpen] = useState(false);
  const patch = useMemo(() => (result?.diff ? readPatch(result.diff) : undefined), [result]);
  const [Icon, verb = call.name] = KINDS[call.kind] ?? KINDS.other;
  const remark = answer && narrate(answer);
  return (
    <div class="call">
      <details onToggle={(event) => setOpen(event.currentTarget.open)}>
        <summary title={call.name}>
          <Icon />
          <strong>{verb}</strong>
          <code class={`clipped ${call.kind}`}>{visible(call.subject.slice(0, SUBJECT_LENGTH))}</code>
          {patch && <LineCounts {...countChanges(patch)} />}
          <Outcome isAsking={isAsking} result={result} />
        </summary>
        {isOpen && <CallDetails session={session.id} call={call} result={result} patch={patch} />}
      </details>
      {!result && <LiveOutput session={session} call={call.seq} isOpen={isOpen} />}
      {remark && <p class={`call-remark ${remark.tone}`}>{remark.text}</p>}
    </div>
  );
}

/** A call that went well has no mark, so that the others stand out. */
function Outcome({ isAsking, result }: Omit<CallEvents, "call">) {
  if (result?.status === "ok") return null;
  if (result?.status === "error") return <CircleAlert class="bad" role="img" aria-label="failed" />;
  if (result) return <Ban class="warning" role="img" aria-label={result.status} />;
  if (isAsking) return <Hand class="warning" role="img" aria-label="waits for an answer" />;
  return <LoaderCircle class="spin" role="img" aria-label="running" />;
}

function LiveOutput({ session, call, isOpen }: { session: Session; call: Seq; isOpen: boolean }) {
  const text = output(session.streams.outputs.value[call] ?? "");
  return text === "" ? null : (
    <pre class="output">{isOpen ? text : lastLines(text, FOLDED_OUTPUT_LINES)}</pre>
  );
}
