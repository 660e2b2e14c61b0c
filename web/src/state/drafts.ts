/** What a person has typed into each session and not sent. It outlives a reload. */

import { effect, type Signal, signal } from "@preact/signals";
import { load, store } from "../link/storage";
import type { SessionId } from "../wire";
import { ownKey } from "./broker";

const drafts = new Map<SessionId, Signal<string>>();

export function draftOf(session: SessionId): Signal<string> {
  const known = drafts.get(session);
  if (known) return known;
  const key = ownKey(`draft:${session}`);
  const draft = signal(load(key) ?? "");
  effect(() => store(key, draft.value));
  drafts.set(session, draft);
  return draft;
}

/** Puts text back into a draft, before whatever has been typed since. */
export function giveBack(session: SessionId, text: string): void {
  const draft = draftOf(session);
  draft.value = [text, draft.peek()].filter((part) => part !== "").join("\n");
}
