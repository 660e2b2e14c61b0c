/**
 * Messages and commands on their way. Each is stored with its key before it is sent, and sent again until
 * the broker answers, even after a reload. The broker acts once for each key.
 */

import { signal } from "@preact/signals";
import { keysUnder, load, store } from "../link/storage";
import type { Reply, SessionId } from "../wire";
import { broker, freshKey, ownKey } from "./broker";
import { giveBack } from "./drafts";
import { go, pathOf } from "./route";
import { shown } from "./shown";
import { complain, tell } from "./toasts";

/** The broker takes no longer message, and hangs up on a much longer one. */
const MESSAGE_BYTES = 8 << 20;

export interface Outgoing {
  session: SessionId;
  text: string;
  key: string;
  /** A person typed it, and gets it back if it fails. Otherwise a button stands for it. */
  isTyped: boolean;
}

export const outbox = signal<Outgoing[]>([]);

export function sendTyped(session: SessionId, text: string): void {
  void deliver({ session, text, key: freshKey(), isTyped: true });
}

export function sendCommand(session: SessionId, text: string): Promise<void> {
  return deliver({ session, text, key: freshKey(), isTyped: false });
}

/** Sends what an earlier load of the page left unanswered. Keys begin with the time, so they sort. */
export function sendLeftovers(): void {
  for (const key of keysUnder(ownKey("outbox:")).sort()) {
    const stored = load(key);
    if (stored) void deliver(JSON.parse(stored));
  }
}

async function deliver(outgoing: Outgoing): Promise<void> {
  const { session, text, key, isTyped } = outgoing;
  const storageKey = ownKey(`outbox:${key}`);
  if (isTyped) store(storageKey, JSON.stringify(outgoing));
  outbox.value = [...outbox.peek(), outgoing];
  try {
    if (new Blob([text]).size > MESSAGE_BYTES) throw new Error("A message has at most 8 MiB.");
    carryOut(await broker.ask("send", { session, text, key }), outgoing);
  } catch (error) {
    if (isTyped) giveBack(session, text);
    complain(error);
  }
  store(storageKey, "");
  outbox.value = outbox.peek().filter((other) => other !== outgoing);
}

function carryOut(reply: Reply, { session, text: command }: Outgoing): void {
  const transcript = shown.peek()?.id === session ? shown.peek() : undefined;
  switch (reply.type) {
    case "text":
    case "link":
      if (transcript) transcript.addAside({ command, ...reply });
      else tell({ text: reply.text });
      break;
    case "draft":
      giveBack(session, reply.text);
      break;
    case "switch":
      go(pathOf(reply.session));
      break;
    case "detach":
      go("/");
      break;
    case "terminal":
      if (transcript) transcript.terminal.value = reply.terminal;
      break;
    case "fetch":
      throw new Error("A page cannot read a file by its path. Use the button that attaches a photo.");
  }
}
