import { ImagePlus, LoaderCircle, Paperclip, X } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { sendCommand } from "../../state/outbox";
import { attachPhoto } from "../../state/photo";
import { complain } from "../../state/toasts";
import type { SessionId, SessionInfo } from "../../wire";
import { IconButton } from "../common/IconButton";

/** Returns the share of a photo that has been sent, while one is, and the function that sends some. */
export function usePhotos(session: SessionId): [number | undefined, (files: File[]) => Promise<void>] {
  const [progress, setProgress] = useState<number>();
  const attach = async (files: File[]) => {
    for (const file of files) {
      setProgress(0);
      await attachPhoto(session, file, setProgress).catch(complain);
    }
    setProgress(undefined);
  };
  return [progress, attach];
}

export function PhotoButton({ disabled, onChoose }: { disabled: boolean; onChoose(files: File[]): void }) {
  const picker = useRef<HTMLInputElement>(null);
  const take = (input: HTMLInputElement) => {
    onChoose([...(input.files ?? [])]);
    input.value = "";
  };
  return (
    <>
      <IconButton
        icon={ImagePlus}
        label="Attach a photo"
        disabled={disabled}
        onClick={() => picker.current?.click()}
      />
      <input
        ref={picker}
        type="file"
        accept="image/*"
        multiple
        hidden
        onChange={(event) => take(event.currentTarget)}
      />
    </>
  );
}

/** What will go with the next message. */
export function Attachments({ info, progress }: { info: SessionInfo; progress?: number }) {
  if (info.staged.length === 0 && progress === undefined) return null;
  return (
    <div class="attachments">
      {info.staged.map(({ label }) => (
        <span class="chip">
          <Paperclip /> <span class="clipped">{label}</span>
        </span>
      ))}
      {progress === undefined ? (
        <IconButton
          icon={X}
          label="Drop the attachments"
          class="small"
          onClick={() => sendCommand(info.id, "/drop")}
        />
      ) : (
        <span class="chip" role="status">
          <LoaderCircle class="spin" /> {Math.round(100 * progress)}%
        </span>
      )}
    </div>
  );
}
