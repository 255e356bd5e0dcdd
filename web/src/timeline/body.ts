import { readBlob } from "../api/client";
import type { Item } from "../api/types";
import { useRead } from "../live/useRead";

/** Rows come and go as the list scrolls, so the last few small blobs are kept. */
const cache = new Map<string, string>();
const [mostCached, largestCached] = [200, 100_000];

async function read(blob: string) {
  const text = await readBlob(blob);
  if (text.length <= largestCached) cache.set(blob, text);
  for (const old of [...cache.keys()].slice(0, -mostCached)) cache.delete(old);
  return text;
}

export function useBlob(blob: string | undefined) {
  const cached = cache.get(blob ?? "");
  const { data, error } = useRead(blob && cached === undefined ? blob : null, () => read(blob ?? ""));
  return cached ?? data ?? (error && `This text could not be read: ${error.message}`);
}

/** A larger text is offered as a download instead. */
export const isHuge = (item: Item) => (item.size ?? 0) > 2 << 20;

/** An item's whole text, or what there is of it while its blob is read. */
export const useBody = (item: Item) => useBlob(isHuge(item) ? undefined : item.blob) ?? item.text ?? "";
