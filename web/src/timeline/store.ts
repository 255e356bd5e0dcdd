import type { CacheSnapshot } from "virtua";
import { create } from "zustand";
import { api, ok } from "../api/client";
import type { LogEvent, Thread } from "../api/types";
import { replica } from "../live/replica";
import { applyToItems, type Items, isItemEvent, withFreshPage } from "./items";

/** So many timelines stay up to date in memory, so that going back to one is instant. */
const mostKept = 6;

async function readPage(id: string, query: { before?: number; limit: number }) {
  const { items, next, seq } = await ok(api.GET("/threads/{id}/items", { params: { path: { id }, query } }));
  return { entries: items.map((item) => ({ ...item, seq })), next, seq };
}

function openTimeline(id: string) {
  // While an older page is on its way, events are kept: its open items may change meanwhile.
  let older: { done: Promise<void>; events: LogEvent[] } | undefined;

  const items = replica<Items>(
    async (): Promise<{ value: Items; seq: number }> => {
      const page = await readPage(id, { limit: 100 });
      return { value: withFreshPage(items.use.getState().value, page), seq: page.seq };
    },
    (value, events) => {
      const own = events.filter((event) => event.threadId === id && isItemEvent(event));
      older?.events.push(...own);
      return applyToItems(value, own);
    },
  );

  /** Reads the page before the oldest one. */
  function loadOlder(limit = 200) {
    const before = items.use.getState().value?.next;
    if (!before || older) return older?.done ?? Promise.resolve();
    const events: LogEvent[] = [];
    const done = readPage(id, { before, limit })
      .then((page) =>
        items.change((value) =>
          value.next === before
            ? applyToItems({ entries: [...page.entries, ...value.entries], next: page.next }, events)
            : value,
        ),
      )
      .finally(() => {
        older = undefined;
      });
    older = { done, events };
    return done;
  }

  /** Reads older pages until `enough` says so or there are none. */
  async function loadUntil(enough: (value: Items) => boolean) {
    for (let { value } = items.use.getState(); value?.next && !enough(value); { value } = items.use.getState()) {
      await loadOlder(1000);
    }
  }

  return {
    useItems: items.use,
    loadOlder,
    loadUntil,
    stop: items.start(),
    /** The keys of the rows that are unfolded. */
    useUnfolded: create<ReadonlySet<string>>(() => new Set()),
    /** The thread as it was last shown, to draw while it is read again. */
    thread: undefined as Thread | undefined,
    /** Where the reader left it, unless that was the end. */
    place: undefined as { offset: number; cache: CacheSnapshot } | undefined,
  };
}

export type TimelineStore = ReturnType<typeof openTimeline>;

const kept = new Map<string, TimelineStore>();

export function timelineOf(id: string) {
  const timeline = kept.get(id) ?? openTimeline(id);
  kept.delete(id);
  kept.set(id, timeline);
  for (const [oldId, old] of [...kept].slice(0, -mostKept)) {
    old.stop();
    kept.delete(oldId);
  }
  return timeline;
}
