/** Follows whichever session the address names. */

import { computed, effect, signal, untracked } from "@preact/signals";
import type { SessionId } from "../wire";
import { shownId } from "./route";
import { Session } from "./session";
import { isListed, sessions } from "./sessions";

export const shown = signal<Session | undefined>(undefined);

/** To look at a stopped session must not reopen it, so nothing is followed until its state is known. */
const followedId = computed(() => {
  const id = shownId.value;
  return id !== undefined && (isListed.value || sessions.value.has(id)) ? id : undefined;
});

export function followTheAddress(): void {
  effect(() => {
    const id = followedId.value;
    return id === undefined ? undefined : untracked(() => show(id));
  });
}

/** Returns the function that leaves the session. */
function show(id: SessionId): () => void {
  const session = new Session(id);
  session.follow(sessions.value.get(id)?.state !== "stopped");
  shown.value = session;
  return () => {
    session.unfollow();
    shown.value = undefined;
  };
}
