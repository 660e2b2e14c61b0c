/**
 * How many lines each of the latest sessions has changed. The broker compares files only when it is asked,
 * and a message waits behind that, so one session is counted at a time and most of the time none is.
 */

import { effect, signal } from "@preact/signals";
import type { FileDiff, Seq, SessionId, SessionInfo } from "../wire";
import { broker, isOwner } from "./broker";
import { sessions } from "./sessions";

const SESSIONS_COUNTED = 12;
const ROUND_PAUSE_MS = 1000;

/** After a count, the broker is left alone for this many times as long as it took. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 30_000;

export interface Lines {
  added: number;
  removed: number;
}

const counts = signal<Record<SessionId, { seq: Seq; lines?: Lines }>>({});

/** An older session has the count of its worktree, which the broker keeps from its last turn. */
export function changedLines(session: SessionInfo): Lines | undefined {
  return counts.value[session.id]?.lines ?? session.unlanded ?? undefined;
}

export function sumOf(files: FileDiff[]): Lines {
  const sum = (key: keyof Lines) => files.reduce((sum, file) => sum + file[key], 0);
  return { added: sum("added"), removed: sum("removed") };
}

export function keepCounting(): void {
  const isCounting = signal(false);
  effect(() => {
    if (isCounting.value || !isOwner.value || staleSessions().length === 0) return;
    isCounting.value = true;
    void countRound().finally(() => {
      isCounting.value = false;
    });
  });
}

function staleSessions(): SessionInfo[] {
  const latest = [...sessions.value.values()]
    .filter(({ oneshot, state }) => !oneshot && state !== "stopped")
    .sort((a, b) => b.last_activity - a.last_activity)
    .slice(0, SESSIONS_COUNTED);
  return latest.filter(({ id, seq }) => counts.peek()[id]?.seq !== seq);
}

async function countRound(): Promise<void> {
  await rest(ROUND_PAUSE_MS);
  for (const { id, seq } of staleSessions()) {
    const began = performance.now();
    // A session whose changes cannot be had shows no count, and its own view says why.
    const reply = await broker.get("changes", "changes", { session: id }).catch(() => undefined);
    counts.value = { ...counts.peek(), [id]: { seq, lines: reply && sumOf(reply.changes.files) } };
    await rest(Math.min(REST_FACTOR * (performance.now() - began), LONGEST_REST_MS));
  }
}

/** A hidden page draws no frame, and so rests until it is shown again. */
function rest(milliseconds: number): Promise<unknown> {
  return new Promise((resolve) => setTimeout(() => requestAnimationFrame(resolve), milliseconds));
}
