/** Every session that this person may see, live. */

import { batch, signal } from "@preact/signals";
import type { SessionId, SessionInfo, SessionNews } from "../wire";
import { broker } from "./broker";
import { complain } from "./toasts";

/** Scripts leave one-shots by the thousand, so at first only so many sessions are listed. */
const SHORT_LIST = 200;

export const sessions = signal<ReadonlyMap<SessionId, SessionInfo>>(new Map());

/** The first listing is whole. */
export const isListed = signal(false);
export const hasUnlisted = signal(false);

let unfollow = () => {};

export function watchSessions(extent: "latest" | "all"): void {
  const latest = extent === "latest" ? SHORT_LIST : undefined;
  unfollow();
  unfollow = broker.follow({
    request: () => ({ watch: { latest } }),
    onUpdate: (update) => {
      if (update.type === "sessions") batch(() => take(update, latest));
    },
    onFailure: complain,
  });
}

function take({ sessions: changed, gone, listed }: SessionNews, latest = Number.POSITIVE_INFINITY): void {
  const known = new Map(sessions.peek());
  for (const session of changed) known.set(session.id, session);
  for (const id of gone) known.delete(id);
  if (listed) {
    const remaining = new Set(listed);
    for (const id of known.keys()) if (!remaining.has(id)) known.delete(id);
    isListed.value = true;
    hasUnlisted.value = listed.length >= latest;
  }
  sessions.value = known;
}
