/** What the address says is on screen. */

import { computed, signal } from "@preact/signals";
import type { SessionId } from "../wire";

export type Tab = "chat" | "changes" | "usage";

const path = signal(location.pathname);
const match = computed(() => /^\/session\/(\d{1,15})(?:\/(changes|usage))?$/.exec(path.value));

export const shownId = computed(() => (match.value ? Number(match.value[1]) : undefined));
export const shownTab = computed(() => (match.value?.[2] ?? "chat") as Tab);

export function pathOf(session: SessionId, tab: Tab = "chat"): string {
  return tab === "chat" ? `/session/${session}` : `/session/${session}/${tab}`;
}

export function go(to: string, how: "pushState" | "replaceState" = "pushState"): void {
  if (to !== location.pathname) history[how](null, "", to);
  path.value = to;
}

addEventListener("popstate", () => {
  path.value = location.pathname;
});
