import { Fragment } from "preact";
import { useMemo } from "preact/hooks";
import type { Aside, Session } from "../../state/session";
import { narrate } from "../../text/narration";
import type { Event, Seq } from "../../wire";
import { Invitation } from "../common/Invitation";
import { Markdown } from "../common/Markdown";
import { Call, type CallEvents } from "./Call";
import { Folded } from "./Folded";
import { Message } from "./Message";

/** The events of a session as rows. What happened to a call is shown with that call. */
export function Rows({ session }: { session: Session }) {
  const events = session.events.value;
  const asides = session.asides.value;
  return useMemo(() => {
    const calls = new Map<Seq, CallEvents>();
    const ownRows = events.filter((event) => !joinCall(event, calls));
    const rows = ownRows.map((event) => {
      const call = calls.get(event.seq);
      const row = call ? <Call session={session} {...call} /> : <Row event={event} />;
      return { place: event.seq, row: <Fragment key={event.seq}>{row}</Fragment> };
    });
    asides.forEach((aside, index) => {
      if (aside.after < (events[0]?.seq ?? 0)) return;
      rows.push({ place: aside.after, row: <AsideRow key={`aside ${index}`} {...aside} /> });
    });
    return <>{rows.sort((a, b) => a.place - b.place).map(({ row }) => row)}</>;
  }, [session, events, asides]);
}

/** Files an event under its call, and returns whether it needs no row of its own. */
function joinCall(event: Event, calls: Map<Seq, CallEvents>): boolean {
  if (event.type === "tool_call") {
    calls.set(event.seq, { call: event });
  } else if (event.type === "tool_result") {
    Object.assign(calls.get(event.call) ?? {}, { result: event });
    return true;
  } else if (event.type === "approval_asked" && calls.has(event.id)) {
    Object.assign(calls.get(event.id) ?? {}, { isAsking: true });
    return true;
  } else if (event.type === "approval_answered" && calls.has(event.id)) {
    Object.assign(calls.get(event.id) ?? {}, { isAsking: false, answer: event });
    return true;
  }
  return false;
}

function Row({ event }: { event: Event }) {
  return useMemo(() => {
    if (event.type === "user" && event.automatic) return <Folded title={event.text} text={event.text} />;
    if (event.type === "user") return <Message {...event} />;
    if (event.type === "concluded" && !event.failed) return <AsideRow text={event.text} />;
    if (event.type === "approval_asked")
      return <p class="remark quiet">{`${event.tool}: ${event.subject}`}</p>;
    if (event.type === "assistant") {
      return (
        <>
          {event.thinking && <Folded title="Thinking" text={event.thinking} />}
          {event.text && <Reply text={event.text} />}
        </>
      );
    }
    const remark = narrate(event);
    return remark ? <p class={`remark ${remark.tone}`}>{remark.text}</p> : null;
  }, [event]);
}

export function Reply({ text }: { text: string }) {
  return (
    <article class="reply" aria-label="The agent">
      <Markdown text={text} />
    </article>
  );
}

function AsideRow({ command, text, address }: Omit<Aside, "after">) {
  return (
    <div class="aside">
      {command && <p class="aside-command">{command}</p>}
      <Markdown text={text} />
      {address && <Invitation address={address} />}
    </div>
  );
}
