import { FileCheck, GitMerge, TriangleAlert } from "lucide-preact";
import { useState } from "preact/hooks";
import { broker, isOwner } from "../../state/broker";
import { sumOf } from "../../state/counts";
import type { Session } from "../../state/session";
import { counted } from "../../text/format";
import type { Event, SessionInfo } from "../../wire";
import { useLoaded } from "../common/hooks";
import { Loading, Notice } from "../common/Notice";
import { LineCounts } from "../common/Patch";
import { ChangedFile } from "./ChangedFile";
import { Land } from "./Land";

/** A change of at most so many lines is unfolded from the start. */
const UNFOLDED_LINES = 300;
const FILES_AT_ONCE = 200;

function mayChangeFiles(event: Event): boolean {
  if (event.type === "tool_result") return Boolean(event.changed ?? event.changes);
  return ["turn_ended", "concluded", "remark"].includes(event.type);
}

export function Changes({ session, info }: { session: Session; info: SessionInfo }) {
  const [isLanding, setLanding] = useState(false);
  const [count, setCount] = useState(FILES_AT_ONCE);
  const version = session.events.value.findLast(mayChangeFiles)?.seq;
  const { value, failure } = useLoaded(() => broker.get("changes", "changes", { session: info.id }), version);
  if (failure) {
    return (
      <Notice icon={TriangleAlert} title="The changes cannot be shown">
        <p role="alert">{failure}</p>
      </Notice>
    );
  }
  if (!value) return <Loading what="Comparing the files" />;

  const { files, total, scope, doubt } = value.changes;
  if (total === 0) {
    return (
      <Notice icon={FileCheck} title="No changes">
        <p>{doubt ?? "What the agent changes will be here, file by file."}</p>
      </Notice>
    );
  }
  const { added, removed } = sumOf(files);
  const isSmall = added + removed + 10 * total <= UNFOLDED_LINES;
  return (
    <>
      <div class="scroller">
        <div class="column wide changes">
          <p class="changes-summary">
            <strong>{counted(total, "file")}</strong> {scope} <LineCounts added={added} removed={removed} />
          </p>
          {doubt && <p class="remark warning">{doubt}</p>}
          {files.slice(0, count).map((file) => (
            <ChangedFile
              key={file.path}
              session={session}
              file={file}
              version={version}
              startsOpen={isSmall}
            />
          ))}
          {files.length > count && (
            <button type="button" class="more" onClick={() => setCount(count + FILES_AT_ONCE)}>
              Show more files
            </button>
          )}
        </div>
      </div>
      {isOwner.value && info.unlanded?.base && (
        <div class="dock land">
          <button type="button" class="button primary" onClick={() => setLanding(true)}>
            <GitMerge /> Land on {info.unlanded.base}…
          </button>
        </div>
      )}
      {isLanding && <Land info={info} onClose={() => setLanding(false)} />}
    </>
  );
}
