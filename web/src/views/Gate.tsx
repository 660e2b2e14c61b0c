/** What a page shows before it has been let in. */

import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { enterWith } from "../link/token";
import { broker } from "../state/broker";
import { sentence } from "../text/format";
import { trouble } from "./Banner";
import { Loading } from "./common/Notice";

function Frame({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="gate">
      <img src="/icon.svg" alt="" width={56} height={56} />
      <h1>{title}</h1>
      {children}
    </main>
  );
}

export function Gate({ refusal }: { refusal?: string }) {
  const address = useRef<HTMLInputElement>(null);
  const submit = (event: Event) => {
    event.preventDefault();
    enterWith(address.current?.value ?? "");
  };
  return (
    <Frame title={refusal ? "This link does not work" : "Open your link"}>
      {refusal && (
        <p class="failure" role="alert">
          {sentence(refusal.replace(/^./, (first) => first.toUpperCase()))}
        </p>
      )}
      <p>
        The owner's address is the one that <code>snaga web</code> prints. A guest gets a link from the owner.
      </p>
      <form class="form" onSubmit={submit}>
        <label>
          Paste it here
          <input ref={address} required autocomplete="off" autocapitalize="off" spellcheck={false} />
        </label>
        <button type="submit" class="button primary">
          Open
        </button>
      </form>
    </Frame>
  );
}

export function Unreachable() {
  const health = broker.health.value;
  if (health.type === "connecting") return <Loading what="Connecting" />;
  return (
    <Frame title="Not connected">
      <p role="status">{trouble(health)} This page keeps trying.</p>
      <button type="button" class="button primary" onClick={() => broker.wake(true)}>
        Try now
      </button>
    </Frame>
  );
}
