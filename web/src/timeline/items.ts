import type { Item, LogEvent } from "../api/types";

/** An item, and the place in the log that it is up to date with. Pages are read at different places. */
export type Entry = Item & { seq: number };

export interface Items {
  /** In order of n, from the oldest page that was read to the end. */
  entries: Entry[];
  /** Where the page before them ends, if there is one. */
  next?: number;
  /** Earlier entries that differ only in the length of open texts, and so give the same rows. */
  shape?: Entry[];
}

/** An open item keeps only the end of a longer text; the whole comes when it completes. */
const longestStream = 200_000;

function updated(old: Entry | undefined, event: LogEvent): Entry | undefined {
  const { seq } = event;
  if (event.type === "item.delta") {
    const text = (old?.text ?? "") + event.data.text;
    return old && { ...old, seq, text: text.length > longestStream ? `…${text.slice(-longestStream / 2)}` : text };
  }
  if (event.type !== "item.started" && event.type !== "item.completed") return undefined;
  const { text = "", blob } = event.data;
  // What was streamed stays through a change of an open item, and stands in for a blob until that is read.
  const keeps = old?.text?.startsWith(text) && (event.type === "item.started" || blob);
  return { ...event.data, seq, text: keeps ? old?.text : event.data.text };
}

export const isItemEvent = (event: LogEvent) =>
  event.type === "item.started" || event.type === "item.delta" || event.type === "item.completed";

/** Applies one thread's events. An event that an item has seen already does nothing. */
export function applyToItems(items: Items, events: LogEvent[]): Items {
  let entries = items.entries;
  let shape: Entry[] | undefined = items.shape ?? entries;
  for (const event of events) {
    if (!isItemEvent(event)) continue;
    const { data } = event;
    if ("n" in data && data.n < (items.next ?? 0)) continue;
    const at = entries.findLastIndex((entry) => ("n" in data ? entry.n <= data.n : entry.itemId === data.itemId));
    const old = entries[at]?.itemId === data.itemId ? entries[at] : undefined;
    const entry = event.seq > (old?.seq ?? 0) && updated(old, event);
    if (!entry) continue;
    if (entries === items.entries) entries = [...entries];
    if (event.type !== "item.delta" || !old?.text) shape = undefined;
    if (old) entries[at] = entry;
    else entries.splice(at + 1, 0, entry);
  }
  return entries === items.entries ? items : { ...items, entries, shape };
}

/** Puts a fresh newest page in place, and keeps the older pages if they join it and cannot have changed. */
export function withFreshPage(items: Items | undefined, page: Items): Items {
  const joint = items?.entries.findIndex((entry) => entry.itemId === page.entries[0]?.itemId) ?? -1;
  const older = items?.entries.slice(0, joint) ?? [];
  if (joint < 0 || older.some((entry) => entry.status === "running")) return page;
  return { entries: [...older, ...page.entries], next: items?.next };
}
