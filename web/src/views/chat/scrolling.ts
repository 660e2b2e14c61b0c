/** Keeps a transcript at its end while it grows, and still while older history is put above. */

import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Within this many pixels, the reader counts as being at the end. */
const SLACK = 24;

/** What a click unfolds has been drawn by then. */
const UNFOLDING_MS = 250;

const GESTURES = ["wheel", "touchmove", "pointerdown", "keydown"];

/** A scroll that begins this soon after a gesture is the reader's. */
const GESTURE_MS = 1000;

export function useScrolling(firstSeq: number | undefined) {
  const scroller = useRef<HTMLElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const [isAtEnd, setAtEnd] = useState(true);
  const place = useRef({ isAtEnd: true, top: 0, height: 0, gestureAt: -GESTURE_MS, firstSeq }).current;

  const toEnd = () => {
    if (!scroller.current) return;
    scroller.current.scrollTop = scroller.current.scrollHeight;
    place.top = scroller.current.scrollTop;
    place.height = scroller.current.scrollHeight;
    place.isAtEnd = true;
    setAtEnd(true);
  };

  /** Stops following the end, as when the reader unfolds something and wants to read it. */
  const hold = () => {
    place.isAtEnd = false;
    setTimeout(onScroll, UNFOLDING_MS);
  };

  const onScroll = () => {
    if (!scroller.current) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    // Growth also moves the end away, and the browser itself moves up when rows are replaced by shorter ones.
    const isReaders = scrollHeight === place.height || performance.now() - place.gestureAt < GESTURE_MS;
    if (scrollHeight - scrollTop - clientHeight < SLACK) place.isAtEnd = true;
    else if (scrollTop < place.top && isReaders) place.isAtEnd = false;
    place.top = scrollTop;
    place.height = scrollHeight;
    setAtEnd(place.isAtEnd);
  };

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => place.isAtEnd && toEnd());
    for (const element of [scroller.current, content.current]) if (element) observer.observe(element);
    const noteGesture = () => {
      place.gestureAt = performance.now();
    };
    for (const name of GESTURES) scroller.current?.addEventListener(name, noteGesture, { passive: true });
    toEnd();
    return () => observer.disconnect();
  }, []);

  // This is read before the older rows are drawn. Safari anchors nothing by itself, and no browser does at the top.
  const isPrepending = (firstSeq ?? 0) < (place.firstSeq ?? 0);
  const fromEnd =
    isPrepending && scroller.current ? scroller.current.scrollHeight - scroller.current.scrollTop : 0;
  useLayoutEffect(() => {
    place.firstSeq = firstSeq;
    if (!isPrepending || !scroller.current) return;
    scroller.current.scrollTop = scroller.current.scrollHeight - fromEnd;
    place.top = scroller.current.scrollTop;
  });

  return { scroller, content, isAtEnd, toEnd, hold, onScroll };
}
