import type { Schemas } from "../api/types";

declare const self: ServiceWorkerGlobalScope;
/** Put in by the build; see vite.config.ts. */
declare const BUILD: { version: string; files: string[] };

/** How long the hub has to serve the page before the kept one is shown. */
const patienceMs = 3000;

self.addEventListener("install", (event) => {
  const fill = async () => (await caches.open(BUILD.version)).addAll(BUILD.files);
  event.waitUntil(fill().then(() => self.skipWaiting()));
});

self.addEventListener("activate", (event) => {
  // The build before this one stays, for the windows that still run it.
  const tidy = async () => Promise.all((await caches.keys()).slice(0, -2).map((name) => caches.delete(name)));
  event.waitUntil(tidy().then(() => self.clients.claim()));
});

async function page(request: Request) {
  const fresh = fetch(request);
  const late = new Promise<undefined>((resolve) => setTimeout(resolve, patienceMs));
  const answer = await Promise.race([fresh.catch(() => undefined), late]);
  // A tunnel answers 502 for a hub that is away.
  if (answer && answer.status < 500) return answer;
  return (await caches.match("/", { cacheName: BUILD.version, ignoreVary: true })) ?? fresh;
}

self.addEventListener("fetch", (event) => {
  const { request } = event;
  const { pathname } = new URL(request.url);
  if (request.method !== "GET" || /^\/(api\/|signin|healthz)/.test(pathname)) return;
  if (request.mode === "navigate") event.respondWith(page(request));
  else event.respondWith(caches.match(request, { ignoreVary: true }).then((kept) => kept ?? fetch(request)));
});

const show = ({ title, body, threadId, path }: Schemas["Notice"]) =>
  self.registration.showNotification(title, { body, tag: threadId, data: path, icon: "/icon-192.png" });

self.addEventListener("push", (event) => event.waitUntil(show(event.data?.json())));
self.addEventListener("message", (event) => event.waitUntil(show(event.data)));

async function open(path: string) {
  const [client] = await self.clients.matchAll({ type: "window" });
  client?.postMessage(path);
  await (client ? client.focus() : self.clients.openWindow(path));
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(open(event.notification.data));
});
