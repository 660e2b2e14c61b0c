import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Parts } from "../../text/parts";
import { watchNearness } from "./hooks";
import { markdownNodes } from "./markdown-nodes";

/** So many parts at the end of a text are formatted at once. The others wait until they are scrolled to. */
const EAGER_PARTS = 2;

/** Parts are grouped, so that a very long text is a few elements until somebody reads it. */
const GROUP = 16;

/** Text that grows by more than this between two draws is too quick to read, and stays plain meanwhile. */
const FLOOD_LENGTH = 2000;

/** What is near the screen for less than this is only rushing past. */
const DWELL_MS = 150;

export function Markdown({ text }: { text: string }) {
  const [cutter] = useState(() => new Parts());
  const drawnLength = useRef(text.length);
  return useMemo(() => {
    const isFlooding = text.length - drawnLength.current > FLOOD_LENGTH;
    drawnLength.current = text.length;
    const parts = cutter.of(text);
    const eagerFrom = isFlooding ? Number.POSITIVE_INFINITY : parts.length - EAGER_PARTS;
    const groups = [];
    for (let start = 0; start < parts.length; start += GROUP) {
      const isAtEnd = start + GROUP > parts.length - EAGER_PARTS;
      groups.push(
        <Group parts={parts.slice(start, start + GROUP)} eagerFrom={eagerFrom - start} isAtEnd={isAtEnd} />,
      );
    }
    return <div class="markdown">{groups}</div>;
  }, [cutter, text]);
}

/** Returns an element's ref, and whether it has ever been wanted at once or has stayed near the screen. */
function useIsWanted(isEager: boolean) {
  const element = useRef<HTMLDivElement>(null);
  const [hasDwelt, setDwelt] = useState(false);
  const hasBeenWanted = useRef(false);
  hasBeenWanted.current ||= isEager || hasDwelt;
  const isWanted = hasBeenWanted.current;
  useEffect(() => {
    if (isWanted || !element.current) return;
    let timer: number | undefined;
    return watchNearness(element.current, (isNear) => {
      clearTimeout(timer);
      if (isNear) timer = setTimeout(() => setDwelt(true), DWELL_MS);
    });
  }, [isWanted]);
  return [element, isWanted] as const;
}

function Group({ parts, eagerFrom, isAtEnd }: { parts: string[]; eagerFrom: number; isAtEnd: boolean }) {
  const [element, isOpen] = useIsWanted(isAtEnd);
  // Only the parts at the end of a text can change, unless all of it is replaced.
  const version = isAtEnd ? parts : parts[0];
  const content = useMemo(
    () =>
      isOpen ? parts.map((part, index) => <Part text={part} isEager={index >= eagerFrom} />) : parts.join(""),
    [version, isOpen],
  );
  return (
    <div ref={element} class={`${isAtEnd ? "" : "distant group"} ${isOpen ? "" : "verbatim"}`}>
      {content}
    </div>
  );
}

function Part({ text, isEager }: { text: string; isEager: boolean }) {
  const [element, isFormatted] = useIsWanted(isEager);
  const content = useMemo(() => (isFormatted ? markdownNodes(text) : text), [text, isFormatted]);
  return (
    <div ref={element} class={isFormatted ? "part" : "part verbatim distant"}>
      {content}
    </div>
  );
}
