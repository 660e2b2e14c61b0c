import { ArrowUp, Square } from "lucide-preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { broker, isOwner } from "../../state/broker";
import { draftOf } from "../../state/drafts";
import { sendTyped } from "../../state/outbox";
import type { Session } from "../../state/session";
import { complain, tell } from "../../state/toasts";
import type { MenuItem, SessionInfo } from "../../wire";
import { hasKeyboard, useAction } from "../common/hooks";
import { IconButton } from "../common/IconButton";
import { answer } from "./ApprovalCard";
import { Attachments, PhotoButton, usePhotos } from "./Attachments";
import { useCompletions } from "./completions";
import { MENU_ID, Menu, optionId } from "./Menu";

export function Composer({ session, info }: { session: Session; info: SessionInfo }) {
  const draft = draftOf(session.id);
  const input = useRef<HTMLTextAreaElement>(null);
  const completions = useCompletions(session.id, draft.value);
  const [photoProgress, attachPhotos] = usePhotos(session.id);
  const [isAnswering, run] = useAction();
  const isDriver = session.role.value === "drive";
  const isTurnOpen = info.state === "working" || info.pending !== null;
  const question = isDriver && info.pending?.question ? info.pending : undefined;
  const canSend = draft.value.trim() !== "" && photoProgress === undefined && !isAnswering;

  useLayoutEffect(() => {
    if (hasKeyboard) input.current?.focus();
  }, []);

  // A card that goes takes the focus with it.
  useEffect(() => {
    if (hasKeyboard && document.activeElement === document.body) input.current?.focus();
  }, [info.pending?.id, info.state]);

  const send = () => {
    const text = draft.value;
    if (!canSend) return;
    if (question && !/^[/!]/.test(text) && info.staged.length === 0) {
      // The draft stays until the answer has counted, since somebody else's may come first.
      run(async () => {
        await answer({ session, approval: question }, { allow: true, reason: text });
        if (draft.value === text) draft.value = "";
      });
    } else {
      draft.value = "";
      sendTyped(session.id, text);
    }
  };

  const pick = (item: MenuItem) => {
    if (item.unavailable !== null) return tell({ text: item.unavailable });
    draft.value = item.text;
    input.current?.focus();
  };

  const onKeyDown = (event: KeyboardEvent) => {
    // While an input method composes, its keys are its own. Safari says so only by this code.
    if (event.isComposing || event.keyCode === 229) return;
    const { items, chosen, move, close } = completions;
    const isEnter = event.key === "Enter" && !event.shiftKey;
    const isTab = event.key === "Tab" && !event.shiftKey;
    const likeliest = items.find(({ loose }) => !loose);
    const item = isTab ? (items[chosen] ?? likeliest) : isEnter ? items[chosen] : undefined;
    if (item && item.text !== draft.value) pick(item);
    else if (items.length > 0 && event.key === "ArrowDown") move(1);
    else if (items.length > 0 && event.key === "ArrowUp") move(-1);
    else if (items.length > 0 && event.key === "Escape") close();
    else if (isEnter && (hasKeyboard || event.ctrlKey || event.metaKey)) send();
    else return;
    event.preventDefault();
  };

  const onPaste = (event: ClipboardEvent) => {
    const photos = [...(event.clipboardData?.files ?? [])].filter(({ type }) => type.startsWith("image/"));
    if (photos.length > 0 && isOwner.value) void attachPhotos(photos);
  };

  const hasMenu = completions.items.length > 0;
  const verb = question ? "Answer" : !isDriver ? "Suggest" : isTurnOpen ? "Queue" : "Send";
  return (
    <div class="composer">
      {hasMenu && <Menu completions={completions} onPick={pick} />}
      <Attachments info={info} progress={photoProgress} />
      <div class="composer-row">
        {isOwner.value && <PhotoButton disabled={photoProgress !== undefined} onChoose={attachPhotos} />}
        {/* The hidden copy of the text gives the input its height. */}
        <div class="growing" data-text={draft.value.slice(0, 2000)}>
          <textarea
            ref={input}
            rows={1}
            value={draft.value}
            aria-label="Message"
            aria-autocomplete="list"
            aria-controls={hasMenu ? MENU_ID : undefined}
            aria-activedescendant={completions.chosen >= 0 ? optionId(completions.chosen) : undefined}
            placeholder={PLACEHOLDERS[verb]}
            onInput={(event) => {
              draft.value = event.currentTarget.value;
            }}
            onKeyDown={onKeyDown}
            onPaste={onPaste}
          />
        </div>
        {isDriver && isTurnOpen && (
          <IconButton
            icon={Square}
            label="Interrupt"
            class="stop"
            onClick={() => broker.ask("interrupt", { session: session.id }).catch(complain)}
          />
        )}
        <IconButton icon={ArrowUp} label={verb} class="primary" disabled={!canSend} onClick={send} />
      </div>
    </div>
  );
}

const PLACEHOLDERS = {
  Answer: "Type your answer",
  Suggest: "Suggest a message",
  Queue: "Queue a message",
  Send: "Message, or / for commands",
};
