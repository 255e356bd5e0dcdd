import { api, ok } from "../api/client";
import type { LogEvent, Request, ThreadSummary } from "../api/types";
import { replica } from "./replica";

export type Threads = ReadonlyMap<string, ThreadSummary>;

const pageSize = 200;

// An event leaves out what is empty, so these are cleared before its data is laid over a thread.
const noStanding = {
  held: undefined,
  unreachable: undefined,
  attention: undefined,
  limit: undefined,
  unread: undefined,
  operation: undefined,
  proof: undefined,
  merged: undefined,
  removedAt: undefined,
};
const noSettings = { model: undefined, options: undefined, worktree: undefined, prove: undefined };

function changed(thread: ThreadSummary | undefined, event: LogEvent): ThreadSummary | undefined {
  const { threadId: id, at } = event;
  if (event.type === "thread.created") {
    return { id, status: "idle", createdAt: at, updatedAt: at, ...event.data } as ThreadSummary;
  }
  if (!thread) return undefined;
  switch (event.type) {
    case "thread.updated":
      return { ...thread, ...noSettings, ...event.data };
    case "thread.status":
      return { ...thread, ...noStanding, ...event.data, updatedAt: at };
    case "thread.seen":
      return { ...thread, ...noStanding, ...event.data };
    case "run.started":
    case "run.ended":
      return { ...thread, lastRun: event.data.status };
    case "thread.deleted":
      return undefined;
    default:
      return thread;
  }
}

export function applyToThreads(threads: Threads, events: LogEvent[]): Threads {
  let next: Map<string, ThreadSummary> | undefined;
  for (const event of events) {
    const before = (next ?? threads).get(event.threadId);
    const after = changed(before, event);
    if (after === before) continue;
    next ??= new Map(threads);
    if (after && after.status !== "archived") next.set(event.threadId, after);
    else next.delete(event.threadId);
  }
  return next ?? threads;
}

/** What a page cannot be brought up to date from: an old thread that wakes, or a run that is reverted. */
const needsPage = (threads: Threads, event: LogEvent) =>
  threads.has(event.threadId)
    ? event.type === "operation.ended" && event.data.kind === "revert"
    : event.type === "thread.status" && event.data.status !== "archived";

/** The threads that were active last, children included, without the archived ones. */
export const threads = replica<Threads>(
  async () => {
    const page = await ok(api.GET("/threads", { params: { query: { all: true, limit: pageSize } } }));
    return { value: new Map(page.threads.map((thread) => [thread.id, thread])), seq: page.seq };
  },
  (before, events): Threads => {
    const after = applyToThreads(before, events);
    if (events.some((event) => needsPage(after, event))) void threads.load();
    return after;
  },
);

const none: Threads = new Map();

export const useThreads = () => threads.use((state) => state.value ?? none);

function applyToRequests(open: Request[], event: LogEvent) {
  if (event.type !== "request.opened" && event.type !== "request.closed") return open;
  const others = open.filter((request) => request.id !== event.data.id);
  return event.type === "request.opened" ? [...others, event.data] : others;
}

/** Every open request, oldest first. Applying an event twice does no harm, so the list needs no place in the log. */
export const requests = replica<Request[]>(
  async () => ({ value: (await ok(api.GET("/requests"))).requests, seq: 0 }),
  (open, events) => events.reduce(applyToRequests, open),
);
