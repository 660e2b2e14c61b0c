/** The page's one connection, and who it is there. */

import { computed, effect } from "@preact/signals";
import { Connection } from "../link/connection";
import { forgetToken, rememberToken, takeToken } from "../link/token";

const PROBE_INTERVAL_MS = 15_000;

export const token = takeToken();
export const broker = new Connection(token ?? "");
export const isOwner = computed(() => typeof broker.admission.value?.folder === "string");

/** Returns the storage key for `name`. It differs by person, so nobody sends what another has written. */
export function ownKey(name: string): string {
  return `${isOwner.peek() ? "owner" : `guest-${token?.slice(-8)}`}:${name}`;
}

/** Returns a key that makes resending a request harmless. `randomUUID` is missing over plain HTTP. */
export function freshKey(): string {
  return `${Date.now()}-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
}

export function stayConnected(): void {
  // An address that differs only in its fragment loads nothing by itself.
  addEventListener("hashchange", () => location.reload());
  if (token === undefined) return;

  const wake = () => document.hidden || broker.wake();
  broker.wake(true);
  addEventListener("online", wake);
  addEventListener("offline", wake);
  document.addEventListener("visibilitychange", wake);
  setInterval(() => broker.wake(), PROBE_INTERVAL_MS);

  let edition: string | undefined;
  effect(() => {
    const health = broker.health.value;
    if (health.type === "refused") forgetToken(token);
    if (health.type !== "admitted") return;
    if (edition === undefined) rememberToken(token, isOwner.value);
    else if (edition !== health.edition) location.reload();
    edition = health.edition;
  });
}
