import { useEffect, useRef, useState } from "preact/hooks";
import { broker } from "../../state/broker";
import type { Session } from "../../state/session";
import { complain } from "../../state/toasts";
import { visible } from "../../text/plain";
import type { Screen, Seq } from "../../wire";
import { Dialog } from "../common/Dialog";

/** The text of a live terminal's screen, and a line to type into it. That is enough to answer a prompt. */
export function LiveTerminal({ session, terminal }: { session: Session; terminal: Seq }) {
  const [screen, setScreen] = useState<Screen>();
  const line = useRef<HTMLInputElement>(null);
  useEffect(
    () =>
      broker.follow({
        request: () => ({ subscribe: { session: session.id, from: { tail: 0 }, terminal } }),
        onUpdate: (update) => update.type === "screen" && setScreen(update),
        onFailure: complain,
      }),
    [session, terminal],
  );
  const type = (text: string) => broker.ask("type", { session: session.id, terminal, text }).catch(complain);
  const enter = (event: Event) => {
    event.preventDefault();
    void type(`${line.current?.value ?? ""}\r`);
    line.current?.form?.reset();
  };
  const close = () => {
    session.terminal.value = undefined;
  };
  return (
    <Dialog title="Terminal" onClose={close}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre class="screen" tabIndex={0}>
        {visible(screen?.text.trimEnd() ?? "")}
      </pre>
      {screen?.ending && <p role="status">It has ended: {screen.ending}</p>}
      {!screen?.ending && session.role.value === "drive" && (
        <form class="form-row" onSubmit={enter}>
          <input ref={line} aria-label="A line to type" autocomplete="off" autocapitalize="off" autofocus />
          <button type="button" class="button" onClick={() => type("\x03")}>
            Ctrl-c
          </button>
        </form>
      )}
    </Dialog>
  );
}
