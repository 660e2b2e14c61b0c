/** Where a session stands, in a few words, and how urgent that is. */

import type { Attention, SessionInfo } from "../wire";

/** The list has a group for each, in this order. */
export const URGENCIES = ["needs", "unread", "working", "idle", "stopped"] as const;

export interface Standing {
  urgency: (typeof URGENCIES)[number];
  label: string;
  /** This says what it waits for, or else what it is about. */
  detail: string;
}

const NEEDS: Partial<Record<Attention, string>> = {
  approval: "Needs approval",
  question: "Has a question",
  plan: "Plan is ready",
  suggestion: "Has a suggestion",
  limit: "Reached a limit",
  goal: "Goal is paused",
  disk: "Disk is full",
  interrupted: "Interrupted",
  failed: "Failed",
};

const DETAIL_LENGTH = 200;

export function standingOf(session: SessionInfo): Standing {
  const { attention, state, pending, problem, title, todos, unread, in_view: isInView } = session;
  if (attention) {
    const detail = (pending?.subject ?? problem ?? title).slice(0, DETAIL_LENGTH);
    return { urgency: "needs", label: NEEDS[attention] ?? "Needs you", detail };
  }
  if (state === "working" || state === "waiting") {
    return { urgency: "working", label: "Working", detail: todos.find(({ done }) => !done)?.text ?? title };
  }
  if (state === "stopped") return { urgency: "stopped", label: "Stopped", detail: title };
  const isUnread = unread > 0 && !isInView && !session.oneshot && session.lead === null;
  return { urgency: isUnread ? "unread" : "idle", label: isUnread ? "Finished" : "Idle", detail: title };
}
