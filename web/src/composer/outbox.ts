import { useMemo, useSyncExternalStore } from "react";
import { type ApiError, api, newId, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { getStored, onStored, setStored, storedKeys } from "../lib/stored";
import { check, onReconnect, useConnection } from "../live/feed";
import { coalesced } from "../live/useRead";

/** A message that the hub has not taken yet. It stays in the browser's storage until then. */
export type Outgoing = { id: string; refusal?: string } & Letter;

type Letter = { threadId: string; body: Schemas["NewMessage"] } | { threadId?: undefined; body: Schemas["NewThread"] };

const prefix = "outbox.";
const retryMs = 3000;

const taken = new Map<string, (threadId: string) => void>();
const senders = new Set<() => void>();
let lastTime = 0;

const waiting = () => storedKeys(prefix).flatMap((key) => getStored<Outgoing>(key) ?? []);

export const discard = (message: Outgoing) => setStored(prefix + message.id, undefined);

/** The id is the command's, so a second try, or one from another window, sends nothing twice. */
async function post({ id, threadId, body }: Outgoing) {
  const header = { "Idempotency-Key": id };
  if (threadId === undefined) return (await ok(api.POST("/threads", { params: { header }, body }))).id;
  await ok(api.POST("/threads/{id}/messages", { params: { header, path: { id: threadId } }, body }));
  return threadId;
}

const flush = coalesced(async () => {
  for (const message of waiting()) {
    if (useConnection.getState() !== "live") return;
    if (message.refusal || !getStored(prefix + message.id)) continue;
    try {
      const threadId = await post(message);
      discard(message);
      taken.get(message.id)?.(threadId);
      taken.delete(message.id);
    } catch (caught) {
      const error = caught as ApiError;
      if (error.passing || error.status === 401) {
        void check();
        setTimeout(flush, retryMs);
        return; // the later ones wait, to keep the order
      }
      setStored(prefix + message.id, { ...message, refusal: error.message });
    }
  }
});

export function retry(message: Outgoing) {
  setStored(prefix + message.id, { ...message, refusal: undefined });
  void flush();
}

/** Sends a message, or starts a thread, now or when the hub is back. */
export function send(letter: Letter, onTaken?: (threadId: string) => void) {
  lastTime = Math.max(Date.now(), lastTime + 1); // ids sort in the order of sending
  const id = `${lastTime}-${newId()}`;
  if (onTaken) taken.set(id, onTaken);
  retry({ id, ...letter });
  for (const sender of senders) sender();
}

export function onSend(listener: () => void) {
  senders.add(listener);
  return () => void senders.delete(listener);
}

export function useOutbox() {
  const json = useSyncExternalStore(onStored, () => JSON.stringify(waiting()));
  return useMemo(() => JSON.parse(json) as Outgoing[], [json]);
}

export const startOutbox = () => onReconnect(flush);
