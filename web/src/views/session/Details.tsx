import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { broker, isOwner } from "../../state/broker";
import type { Session } from "../../state/session";
import { clock, person } from "../../text/format";
import { visible } from "../../text/plain";
import type { SessionInfo } from "../../wire";
import { Confirm } from "../common/Confirm";
import { Dialog } from "../common/Dialog";

interface Props {
  session: Session;
  info: SessionInfo;
  onClose(): void;
}

export function Details({ session, info, onClose }: Props) {
  const [isStopping, setStopping] = useState(false);
  if (isStopping) {
    const stop = () => broker.ask("kill", { session: info.id });
    return (
      <Confirm title={`Stop ${info.name}`} verb="Stop" isDestructive act={stop} onClose={onClose}>
        <p>Its turn and its commands end. Its history and files stay, and a message opens it again.</p>
      </Confirm>
    );
  }
  const openTerminal = (id: number) => {
    onClose();
    session.terminal.value = id;
  };
  return (
    <Dialog title={info.name} onClose={onClose}>
      <dl class="facts">
        <Fact
          name="Attached"
          values={info.viewers.map(
            ({ who, role, you }) => `${person(who)}, to ${role}${you ? " (you)" : ""}`,
          )}
        />
        <Fact name="Folder" values={[info.workspace]} />
        <Fact name="Model" values={[info.model, info.fallback_for && `in place of ${info.fallback_for}`]} />
        <Fact name="Mode" values={[info.mode]} />
        <Fact name="Permission" values={[info.permission]} />
        <Fact name="Timers" values={info.timers.map(({ due, preview }) => `${clock(due)}: ${preview}`)} />
        <Fact
          name="Servers"
          values={info.ports.map(({ port, address }) => `${port}, at ${address} of that machine`)}
        />
        <Fact
          name="Terminals"
          values={info.terminals.map(({ id, command }) => (
            <button type="button" class="button small" onClick={() => openTerminal(id)}>
              {visible(command)}
            </button>
          ))}
        />
      </dl>
      {isOwner.value && info.state !== "stopped" && (
        <button type="button" class="button wide" onClick={() => setStopping(true)}>
          Stop the session…
        </button>
      )}
    </Dialog>
  );
}

function Fact({ name, values }: { name: string; values: ComponentChildren[] }) {
  const known = values.filter(Boolean);
  if (known.length === 0) return null;
  return (
    <div>
      <dt>{name}</dt>
      {known.map((value) => (
        <dd>{value}</dd>
      ))}
    </div>
  );
}
