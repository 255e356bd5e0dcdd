import { useSyncExternalStore } from "react";
import { newId } from "../../api/client";
import type { Schemas } from "../../api/types";
import { getStored, onStored, setStored, useStored } from "../../lib/stored";

/** Where a comment goes. It is stored apart from its text, so that typing does not lay the diff out again. */
export type Draft = Required<Omit<Schemas["Comment"], "text">> & { id: string };

const none: Draft[] = [];
const listKey = (threadId: string) => `review.${threadId}`;
const textKey = (id: string) => `comment.${id}`;

export const useDrafts = (threadId: string) => useStored(listKey(threadId), none)[0];

/** The text of a draft; or, by a thread's id, what its review says as a whole. */
export const useDraftText = (id: string) => useStored(textKey(id), "");
export const draftText = (id: string) => getStored<string>(textKey(id))?.trim() ?? "";

const stored = (threadId: string) => getStored<Draft[]>(listKey(threadId)) ?? none;

/** How many of the drafts say something. */
export const useWritten = (drafts: Draft[]) =>
  useSyncExternalStore(onStored, () => drafts.filter(({ id }) => draftText(id)).length);

export function removeDrafts(threadId: string, ids: string[]) {
  const left = stored(threadId).filter(({ id }) => !ids.includes(id));
  setStored(listKey(threadId), left.length > 0 ? left : undefined);
  for (const id of ids) setStored(textKey(id), undefined);
}

/** Begins a comment in place of any that is still empty, and gives its id. */
export function addDraft(threadId: string, place: Omit<Draft, "id">) {
  const id = newId();
  setStored(listKey(threadId), [...stored(threadId).filter((draft) => draftText(draft.id)), { ...place, id }]);
  return id;
}

export function linesOf({ line, endLine, old }: Draft) {
  return `${old ? "old " : ""}${endLine > line ? `lines ${line}–${endLine}` : `line ${line}`}`;
}
