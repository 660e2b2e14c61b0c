import type { Session } from "../../state/session";
import type { SessionInfo } from "../../wire";
import { Composer } from "./Composer";
import { Needs } from "./Needs";
import { Todos } from "./Todos";
import { Transcript } from "./Transcript";

export function Chat({ session, info }: { session: Session; info: SessionInfo }) {
  return (
    <>
      <Todos todos={info.todos} progress={info.progress} />
      <Transcript session={session} />
      <div class="dock">
        <Needs session={session} info={info} />
        {session.role.value === "watch" ? (
          <p class="watching">You are watching. To take part, ask the owner for another link.</p>
        ) : (
          <Composer session={session} info={info} />
        )}
      </div>
    </>
  );
}
