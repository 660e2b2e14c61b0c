import { ChevronRight, Undo2 } from "lucide-preact";
import { useMemo, useState } from "preact/hooks";
import { broker, freshKey, isOwner } from "../../state/broker";
import type { Session } from "../../state/session";
import { tell } from "../../state/toasts";
import { lastName } from "../../text/format";
import { readPatch } from "../../text/patch";
import { visible } from "../../text/plain";
import type { FileDiff } from "../../wire";
import { Confirm } from "../common/Confirm";
import { useLoaded } from "../common/hooks";
import { Loading } from "../common/Notice";
import { LineCounts, Patch } from "../common/Patch";

interface Props {
  session: Session;
  file: FileDiff;
  /** This changes whenever the file may have. */
  version: unknown;
}

export function ChangedFile({ startsOpen, ...props }: Props & { startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const { file } = props;
  const path = visible(file.path);
  const name = lastName(path);
  return (
    <details class="file" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight class="chevron" />
        <span class="file-path">
          <span>{path.slice(0, -name.length)}</span>
          <strong>{name}</strong>
        </span>
        {file.how !== "modified" && <span class={`badge ${file.how}`}>{file.how}</span>}
        <LineCounts {...file} />
      </summary>
      {isOpen && <Hunks {...props} />}
    </details>
  );
}

function Hunks({ session, file: { path, from, remark }, version }: Props) {
  const [isReverting, setReverting] = useState(false);
  const { value, failure } = useLoaded(
    () => broker.get("changes", "changes", { session: session.id, path }),
    version,
  );
  const diff = value?.changes.files[0]?.diff;
  const lines = useMemo(() => (diff ? readPatch(diff) : undefined), [diff]);
  const revert = async () => {
    const { seq } = await broker.get("begun", "revert_file", { session: session.id, path, key: freshKey() });
    void session.eventAfter(seq, "concluded").then(({ text, failed }) => tell({ text, isError: failed }));
  };
  return (
    <>
      {from && <p class="file-remark">Renamed from {visible(from)}</p>}
      {(failure ?? remark) && <p class="file-remark">{failure ?? remark}</p>}
      {lines && <Patch lines={lines} path={path} />}
      {!value && !failure && <Loading what="Reading" />}
      {isOwner.value && (
        <button type="button" class="more" onClick={() => setReverting(true)}>
          <Undo2 /> Revert this file…
        </button>
      )}
      {isReverting && (
        <Confirm title="Revert" verb="Revert" isDestructive act={revert} onClose={() => setReverting(false)}>
          <p>
            This takes back what the session has changed in <code>{visible(path)}</code>.
          </p>
        </Confirm>
      )}
    </>
  );
}
