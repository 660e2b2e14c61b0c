/** Opens the page when there is no network, and opens the session that a notification is about. */

declare const self: ServiceWorkerGlobalScope;

const SHELL = ["/", "/app.css", "/app.js", "/icon.svg"];
const CACHE = "shell";

self.addEventListener("install", (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(SHELL)));
  void self.skipWaiting();
});

self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  const path = pathname.startsWith("/session/") ? "/" : pathname;
  if (SHELL.includes(path)) event.respondWith(freshOrKept(event, path));
});

/** A tunnel answers with an error of its own while `snaga web` is down. */
async function freshOrKept(event: FetchEvent, path: string): Promise<Response> {
  const fresh = await fetch(event.request).catch(() => Response.error());
  if (fresh.ok) {
    const copy = fresh.clone();
    event.waitUntil(caches.open(CACHE).then((cache) => cache.put(path, copy)));
  }
  const isDown = fresh.type === "error" || fresh.status >= 500;
  return isDown ? ((await caches.match(path, { ignoreVary: true })) ?? fresh) : fresh;
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});

async function show(path: string): Promise<void> {
  const [page] = await self.clients.matchAll({ type: "window" });
  page?.postMessage(path);
  await (page ? page.focus() : self.clients.openWindow(path));
}

export {};
