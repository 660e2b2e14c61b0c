import { LoaderCircle } from "lucide-preact";
import { broker } from "../../state/broker";
import type { Session } from "../../state/session";
import { duration } from "../../text/format";
import type { SessionInfo } from "../../wire";
import { useNow } from "../common/hooks";
import { Reply } from "./Rows";

const THINKING_LENGTH = 400;

/** What the model is writing now, and how long the turn has taken. */
export function Live({ session }: { session: Session }) {
  const { reply, thinking, calls } = session.streams;
  const info = session.info.value;
  const isThinking = thinking.value !== "" && reply.value === "" && calls.value === "";
  const activity = calls.value !== "" ? "Writing a call" : isThinking ? "Thinking" : "Working";
  return (
    <>
      {isThinking && <p class="thinking verbatim">{thinking.value.slice(-THINKING_LENGTH).trim()}</p>}
      {reply.value !== "" && <Reply text={reply.value} />}
      {info?.state === "working" && broker.isOpen && <Working info={info} activity={activity} />}
    </>
  );
}

function Working({ info, activity }: { info: SessionInfo; activity: string }) {
  const now = useNow(1000);
  const { retry, compacting, turn_began: began } = info;
  return (
    <p class={`activity ${retry ? "warning" : ""}`}>
      <LoaderCircle class="spin" />
      {retry ? (
        `Trying again in ${duration(retry.at - now)}: ${retry.cause}`
      ) : (
        <>
          {compacting ? "Compacting" : activity}
          {began !== null && <span class="elapsed">{duration(now - began)}</span>}
        </>
      )}
    </p>
  );
}
