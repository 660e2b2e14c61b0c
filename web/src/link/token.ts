/**
 * The token comes in the address's fragment, which no server is sent, and leaves the address bar at once.
 * Each tab keeps its own, so an owner can try a guest's link beside their own page.
 */

import { keysUnder, load, store } from "./storage";

const OF_TAB = "token";
const OF_OWNER = "token:owner";
const OF_GUEST = "token:guest";

export function takeToken(): string | undefined {
  const given = location.hash.slice(1);
  if (given === "") return load(OF_TAB, "sessionStorage") ?? load(OF_OWNER) ?? load(OF_GUEST);
  history.replaceState(null, "", location.pathname);
  store(OF_TAB, given, "sessionStorage");
  return given;
}

/** Starts over with a pasted address or token. An installed page has no address bar to put it in. */
export function enterWith(pasted: string): void {
  store(OF_TAB, pasted.trim().split("#").at(-1) ?? "", "sessionStorage");
  location.replace("/");
}

/** Keeps a token that has worked for new tabs. */
export function rememberToken(token: string, isOwner: boolean): void {
  store(isOwner ? OF_OWNER : OF_GUEST, token);
}

export function forgetToken(token: string): void {
  store(OF_TAB, "", "sessionStorage");
  for (const key of [OF_OWNER, OF_GUEST]) {
    if (load(key) === token) store(key, "");
  }
}

/** Removes the tokens, the drafts and the unsent messages from this browser. */
export function signOut(): void {
  for (const key of keysUnder("")) store(key, "");
  enterWith("");
}
