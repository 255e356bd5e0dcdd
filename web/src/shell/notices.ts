import { navigate } from "wouter/use-browser-location";
import type { Request, Schemas, ThreadSummary } from "../api/types";
import { getStored } from "../lib/stored";
import { follow } from "../live/feed";
import { me } from "../live/me";
import { threads } from "../live/threads";
import { titleOf } from "../thread/standing";
import { toast } from "../ui/toast";

type Notice = Schemas["Notice"];

/** What a change of a thread is worth telling. A thread is unread only once it has settled, children and all. */
export function news(before: ThreadSummary, after: ThreadSummary) {
  if (after.attention && !before.attention) return after.attention;
  if (after.parentId) return undefined;
  if (after.limit && !before.limit) return after.limit.message;
  if (after.status !== "idle" || !after.unread || before.status === "idle" || after.held) return undefined;
  return after.lastRun === "failed" ? "Failed" : after.proof ? `Finished. ${after.proof.line}` : "Finished";
}

async function tell(thread: ThreadSummary, body: string) {
  const path = `/t/${thread.id}`;
  const notice: Omit<Notice, "kind"> = { threadId: thread.id, title: titleOf(thread), body, path };
  if (document.hasFocus()) {
    // Home and the thread itself show it already.
    if (["/", path, `/t/${thread.parentId}`].includes(location.pathname)) return;
    toast(`${notice.title}: ${body.slice(0, 120)}`, { action: { label: "Open", run: () => navigate(path) } });
  } else if (!me.use.getState()?.device?.push && getStored("notify")) {
    (await navigator.serviceWorker.ready).active?.postMessage(notice);
  }
}

export function startNotices() {
  threads.use.subscribe(({ value }, last) => {
    for (const thread of value?.values() ?? []) {
      const before = last.value?.get(thread.id);
      const body = before && before !== thread && news(before, thread);
      if (body) void tell(thread, body);
    }
  });
  follow({
    events(events) {
      const opened = new Map<string, Request>();
      for (const { type, data } of events) {
        if (type === "request.opened") opened.set(data.id, data);
        if (type === "request.closed") opened.delete(data.id);
      }
      for (const request of opened.values()) {
        const thread = threads.use.getState().value?.get(request.threadId);
        if (thread) void tell(thread, `Needs an answer. ${request.title}`);
      }
    },
  });
}

/** The worker keeps the app for when there is no connection, and shows notices. */
export function startWorker() {
  const { serviceWorker } = navigator;
  if (!serviceWorker) return; // only HTTPS and localhost have one
  serviceWorker.onmessage = ({ data }: MessageEvent<string>) => navigate(data);
  // Later, so that filling its cache does not compete with the first page on a slow link.
  setTimeout(() => serviceWorker.register("/sw.js").catch(console.warn), 3000);
}
