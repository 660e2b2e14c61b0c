/** The broker's menu for a draft that is a command, or ends in an `@` reference. */

import { useState } from "preact/hooks";
import { broker } from "../../state/broker";
import type { MenuItem, SessionId } from "../../wire";
import { useLoaded } from "../common/hooks";

const COMPLETABLE = /^[/+].{0,500}$|(^|\s)@\S*$/;

export interface Completions {
  items: MenuItem[];
  /** The item that the arrow keys have chosen, or -1. */
  chosen: number;
  move(step: number): void;
  close(): void;
}

export function useCompletions(session: SessionId, draft: string): Completions {
  const [place, setPlace] = useState({ draft: "", chosen: -1, isClosed: false });
  const text = draft.length < 10_000 && COMPLETABLE.test(draft) ? draft : "";
  const { value: menu } = useLoaded(async () => {
    const items = text === "" ? [] : (await broker.get("menu", "complete", { session, text })).items;
    return { text, items };
  }, text);

  const { chosen, isClosed } = place.draft === draft ? place : { chosen: -1, isClosed: false };
  // The menu of a moment ago stays while the next loads, unless it would undo what has been typed since.
  const stillFits = (item: MenuItem) => menu?.text === text || item.text.startsWith(text);
  const items = text === "" || isClosed ? [] : (menu?.items.filter(stillFits) ?? []);
  return {
    items,
    chosen,
    move(step) {
      const from = chosen === -1 && step < 0 ? 0 : chosen;
      setPlace({ draft, chosen: (from + step + items.length) % items.length, isClosed: false });
    },
    close: () => setPlace({ draft, chosen: -1, isClosed: true }),
  };
}
