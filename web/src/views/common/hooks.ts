/** Small hooks that several views share. */

import { useEffect, useState } from "preact/hooks";
import { causeOf, complain } from "../../state/toasts";
import { highlight } from "../../text/highlight";
import type { Highlighted } from "../../text/highlighting";

/** There is a mouse, and so most likely a keyboard that covers nothing when an input has the focus. */
export const hasKeyboard = matchMedia("(hover: hover) and (pointer: fine)").matches;

/** Returns the time, and draws the view again at this interval. */
export function useNow(intervalMs: number): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTick(Date.now()), intervalMs);
    return () => clearInterval(timer);
  }, [intervalMs]);
  return Date.now();
}

/** Returns whether some work runs, and the function that runs it. A failure is shown as a toast. */
export function useAction(): [boolean, (work: () => Promise<unknown>) => void] {
  const [isBusy, setBusy] = useState(false);
  const run = (work: () => Promise<unknown>) => {
    setBusy(true);
    work()
      .catch(complain)
      .finally(() => setBusy(false));
  };
  return [isBusy, run];
}

export interface Loaded<Value> {
  value?: Value;
  failure?: string;
}

/** Loads a value anew when `version` changes, and keeps the last one meanwhile. One load runs at a time. */
export function useLoaded<Value>(load: () => Promise<Value>, version: unknown): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value> & { version?: unknown }>();
  const [isLoading, setLoading] = useState(false);
  useEffect(() => {
    if (isLoading || (loaded && loaded.version === version)) return;
    setLoading(true);
    load()
      .then((value) => setLoaded({ value, version }))
      .catch((error) => setLoaded({ failure: causeOf(error), version }))
      .finally(() => setLoading(false));
  });
  return loaded ?? {};
}

/** Reports whenever an element comes near the screen or leaves it. Returns the function that stops that. */
export function watchNearness(element: Element, report: (isNear: boolean) => void): () => void {
  const options = { root: element.closest(".scroller"), rootMargin: "600px" };
  const observer = new IntersectionObserver((all) => report(all.at(-1)?.isIntersecting ?? false), options);
  observer.observe(element);
  return () => observer.disconnect();
}

/** Returns the latest highlighting, which may be of an earlier `code`. */
export function useHighlighted(code: string, language: string): Highlighted {
  const [lines, setLines] = useState<Highlighted>(null);
  useEffect(() => {
    let isWanted = true;
    void highlight({ code, language }, () => isWanted).then((lines) => lines && setLines(lines));
    return () => {
      isWanted = false;
    };
  }, [code, language]);
  return lines;
}
