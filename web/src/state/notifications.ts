/** Tells a person that a session needs them: in the title, on the app's icon, and by a notification. */

import { computed, effect, signal, untracked } from "@preact/signals";
import { scriptUrl } from "../link/scripts";
import { load, store } from "../link/storage";
import { standingOf } from "../text/standing";
import type { SessionInfo } from "../wire";
import { broker, isOwner } from "./broker";
import { go, pathOf, shownId } from "./route";
import { sessions } from "./sessions";
import { complain, tell } from "./toasts";

const WANTED = "notify";

/** Installing the worker would hold up the first screen, which has been drawn by then. */
const FIRST_SCREEN_MS = 2000;

const canNotify = "Notification" in window && "serviceWorker" in navigator;
const isLookedAt = signal(true);

export const isNotifying = signal(canNotify && Notification.permission === "granted" && !!load(WANTED));

/** What a sub-agent waits for shows on its lead. */
const needyCount = computed(
  () => [...sessions.value.values()].filter(({ attention, lead }) => attention && lead === null).length,
);

export async function toggleNotifications(): Promise<void> {
  if (!canNotify) {
    return complain(
      "Notifications need an https address or localhost. On an iPhone, add this page to the Home Screen",
    );
  }
  const isWanted = !isNotifying.value;
  if (isWanted && (await Notification.requestPermission()) !== "granted") {
    return complain("The browser has blocked notifications. Allow them in its settings for this site");
  }
  isNotifying.value = isWanted;
  store(WANTED, isWanted ? "yes" : "");
  tell({ text: isWanted ? "You will be notified while this page is open." : "Notifications are off." });
}

export function keepPeopleInformed(): void {
  if ("serviceWorker" in navigator) {
    // Without the worker the page only lacks notifications and a way to open offline.
    const register = () => navigator.serviceWorker.register(scriptUrl("/service.js")).catch(() => {});
    setTimeout(register, FIRST_SCREEN_MS);
    navigator.serviceWorker.onmessage = ({ data }) => go(data);
  }
  reportFocus();

  effect(() => {
    const name = shownId.value === undefined ? undefined : sessions.value.get(shownId.value)?.name;
    document.title = `${needyCount.value > 0 ? `(${needyCount.value}) ` : ""}${name ? `${name} · ` : ""}snaga`;
  });
  effect(() => void navigator.setAppBadge?.(needyCount.value).catch(() => {}));

  let before = sessions.peek();
  effect(() => {
    for (const session of sessions.value.values()) {
      const earlier = before.get(session.id);
      const isNew = !earlier && before.size > 0 && session.attention !== null;
      if (isNew || (earlier && earlier !== session)) untracked(() => compare(earlier, session));
    }
    before = sessions.value;
  });
}

/** The broker holds its own notifications back only while somebody looks. */
function reportFocus(): void {
  const look = () => {
    isLookedAt.value = !document.hidden && document.hasFocus();
  };
  look();
  addEventListener("focus", look);
  addEventListener("blur", look);
  document.addEventListener("visibilitychange", look);
  effect(() => {
    if (broker.isOpen) broker.ask("focus", { focused: isLookedAt.value }).catch(complain);
  });
}

function compare(earlier: SessionInfo | undefined, session: SessionInfo): void {
  if (session.lead !== null && isOwner.value) return;
  const isSameNeed = earlier?.attention === session.attention && earlier?.pending?.id === session.pending?.id;
  const hasEndedTurn = earlier?.state === "working" || earlier?.turns_done !== session.turns_done;
  const hasFinished = hasEndedTurn && session.state === "idle" && !session.oneshot;
  if (session.attention ? !isSameNeed : hasFinished) notify(session);
  else if (!isSameNeed) void withdraw(session);
}

function notify(session: SessionInfo): void {
  const { label, detail } = standingOf(session);
  const title = `${session.name}: ${session.attention ? label : "Finished"}`;
  const path = pathOf(session.id);
  if (isLookedAt.value) {
    if (shownId.value !== session.id && shownId.value !== undefined) tell({ text: title, to: path });
  } else if (isNotifying.value) {
    const options = { body: detail, tag: path, data: path, icon: "/icon.png", renotify: true };
    navigator.serviceWorker.ready.then((worker) => worker.showNotification(title, options)).catch(complain);
  }
}

/** Somebody has dealt with it. */
async function withdraw(session: SessionInfo): Promise<void> {
  if (!isNotifying.value) return;
  const worker = await navigator.serviceWorker.ready;
  for (const notification of await worker.getNotifications({ tag: pathOf(session.id) })) notification.close();
}
