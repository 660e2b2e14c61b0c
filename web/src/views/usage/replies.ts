/** The latest replies of a session, for its charts. */

import type { EventOf } from "../../protocol";
import { broker } from "../../state/broker";
import type { Session } from "../../state/session";
import type { Event } from "../../wire";

const MOST_REPLIES = 60;

/** A page of history may be a few large results, so the search is bounded by requests too. */
const MOST_PAGES = 4;
const PAGE_EVENTS = 300;

export type ModelReply = EventOf<"assistant">;

export async function loadReplies(session: Session): Promise<ModelReply[]> {
  const isCounted = (event: Event): event is ModelReply =>
    event.type === "assistant" && event.usage.input > 0;
  let replies = session.events.peek().filter(isCounted);
  let before = session.events.peek()[0]?.seq ?? 1;
  for (let page = 0; page < MOST_PAGES && before > 1 && replies.length < MOST_REPLIES; page++) {
    const { events } = await broker.get("events", "history", {
      session: session.id,
      before,
      limit: PAGE_EVENTS,
    });
    replies = [...events.filter(isCounted), ...replies];
    before = events[0]?.seq ?? 1;
  }
  return replies.slice(-MOST_REPLIES);
}
