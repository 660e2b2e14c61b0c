import { ArrowDown, Sparkles } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { outbox } from "../../state/outbox";
import type { Session } from "../../state/session";
import { watchNearness } from "../common/hooks";
import { IconButton } from "../common/IconButton";
import { Notice } from "../common/Notice";
import { Live } from "./Live";
import { Rows } from "./Rows";
import { useScrolling } from "./scrolling";
import { Waiting } from "./Waiting";

export function Transcript({ session }: { session: Session }) {
  const firstSeq = session.events.value[0]?.seq;
  const { scroller, content, isAtEnd, toEnd, hold, onScroll } = useScrolling(firstSeq);
  session.isReadingOlder = !isAtEnd;

  // Whoever sends something wants to see it.
  const latestSent = outbox.value.at(-1);
  useEffect(() => {
    if (latestSent) toEnd();
  }, [latestSent]);

  const isBlank =
    session.role.value === "drive" &&
    latestSent === undefined &&
    session.asides.value.length === 0 &&
    session.info.value?.title === "" &&
    session.info.value.state === "idle" &&
    !session.events.value.some(({ type }) => type === "tool_call");

  const holdIfUnfolding = ({ target }: Event) =>
    target instanceof Element && target.closest("summary") && hold();
  return (
    <div class="transcript">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <section ref={scroller} class="scroller" aria-label="Conversation" tabIndex={0} onScroll={onScroll}>
        <div ref={content} class="column rows" onClickCapture={holdIfUnfolding}>
          {session.hasOlder.value && <Older key={firstSeq} load={() => session.loadOlder()} />}
          <Rows session={session} />
          {isBlank && (
            <Notice icon={Sparkles} title="Nothing has been said yet">
              <p>Give the agent a task. It keeps working when you close this page.</p>
            </Notice>
          )}
          <Live session={session} />
          <Waiting session={session} />
        </div>
      </section>
      {!isAtEnd && <IconButton icon={ArrowDown} label="Go to the latest" class="to-end" onClick={toEnd} />}
    </div>
  );
}

/** Loads older history when it comes near the screen. */
function Older({ load }: { load(): void }) {
  const button = useRef<HTMLButtonElement>(null);
  useEffect(() => {
    if (button.current) return watchNearness(button.current, (isNear) => isNear && load());
  }, []);
  return (
    <button ref={button} type="button" class="more" onClick={load}>
      Earlier messages
    </button>
  );
}
