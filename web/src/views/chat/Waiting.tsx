import { broker } from "../../state/broker";
import { outbox, sendCommand } from "../../state/outbox";
import type { Session } from "../../state/session";
import { visible } from "../../text/plain";
import type { QueuedMessage } from "../../wire";
import { Message } from "./Message";

/** The messages that the agent does not have yet: suggested, queued, or still on their way. */
export function Waiting({ session }: { session: Session }) {
  const { queued = [], suggestions = [], viewers = [] } = session.info.value ?? {};
  const isDriver = session.role.value === "drive";
  const me = viewers.find(({ you }) => you)?.who;
  const myLatest = queued.findLast(({ author }) => author.user === me?.user);
  const unsent = outbox.value.filter((outgoing) => outgoing.session === session.id && outgoing.isTyped);

  const wholeText = ({ seq }: QueuedMessage) => {
    const event = session.events.value.findLast((event) => event.seq === seq);
    return event?.type === "queued" || event?.type === "suggested" ? event.text : undefined;
  };
  const action = (label: string, command: string) => (
    <button type="button" class="button small" onClick={() => sendCommand(session.id, command)}>
      {label}
    </button>
  );
  return (
    <>
      {queued.map((message) => (
        <Message key={message.seq} text={wholeText(message) ?? message.preview} author={message.author}>
          <span>Queued</span>
          {isDriver && message === myLatest && action("Take back", "/unqueue")}
        </Message>
      ))}
      {suggestions.map((message) => {
        // Nobody should accept words that they have not seen.
        const text = wholeText(message);
        return (
          <Message key={message.seq} text={visible(text ?? message.preview)} author={message.author}>
            <span>{text === undefined ? "Suggested; scroll up for all of it" : "Suggested"}</span>
            {isDriver && action("Reject", `/reject ${message.seq}`)}
            {isDriver && text !== undefined && action("Accept", `/accept ${message.seq}`)}
          </Message>
        );
      })}
      {unsent.map(({ key, text }) => (
        <div key={key} class="late">
          <Message text={text}>
            <span>{broker.isOpen ? "Sending…" : "Not sent yet"}</span>
          </Message>
        </div>
      ))}
    </>
  );
}
