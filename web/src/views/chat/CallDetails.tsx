import { useState } from "preact/hooks";
import type { EventOf } from "../../protocol";
import { broker } from "../../state/broker";
import { counted } from "../../text/format";
import type { PatchLine } from "../../text/patch";
import { output, visible } from "../../text/plain";
import type { CommandChanges, SessionId } from "../../wire";
import { useAction } from "../common/hooks";
import { Patch } from "../common/Patch";

const FILES_NAMED = 50;

interface Props {
  session: SessionId;
  call: EventOf<"tool_call">;
  result?: EventOf<"tool_result">;
  patch?: PatchLine[];
}

/** What an unfolded call shows: all that it was asked, and all that came of it. */
export function CallDetails({ session, call, result, patch }: Props) {
  // The subject of these is a mere part of what was asked.
  const asked = ["agent", "plan", "other"].includes(call.kind) ? call.arguments : call.subject;
  return (
    <div class="call-details">
      <pre class="asked">{visible(asked)}</pre>
      {patch && <Patch lines={patch} path={result?.changed ?? call.subject} />}
      {result && !patch && <Result session={session} result={result} />}
      {result?.changes && <p class="changed-files">{changedFiles(result.changes)}</p>}
    </div>
  );
}

function changedFiles({ files, total }: CommandChanges): string {
  const named = files.slice(0, FILES_NAMED).map(({ path }) => visible(path));
  const others = total > named.length ? ` and ${counted(total - named.length, "other")}` : "";
  return `Changed ${named.join(", ")}${others}`;
}

function Result({ session, result }: { session: SessionId; result: EventOf<"tool_result"> }) {
  const [decoder] = useState(() => new TextDecoder());
  const [read, setRead] = useState<{ text: string; offset: number; size: number }>();
  const [isBusy, run] = useAction();
  const readMore = async () => {
    const offset = read?.offset ?? 0;
    const { bytes, size } = await broker.get("chunk", "read_result", { session, call: result.call, offset });
    const text = (read?.text ?? "") + decoder.decode(bytes, { stream: true });
    setRead({ text, offset: offset + bytes.length, size });
  };
  const hasMore = read ? read.offset < read.size : result.clipped;
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre class="result" tabIndex={0}>
        {output(read?.text ?? result.text)}
      </pre>
      {hasMore && (
        <button type="button" class="more" disabled={isBusy} onClick={() => run(readMore)}>
          {read ? "Show more" : "Show what was left out"}
        </button>
      )}
    </>
  );
}
