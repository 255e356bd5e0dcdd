import { create } from "zustand";
import { ApiError, abandonCalls, api, ok, socketUrl } from "../api/client";
import type { LogEvent } from "../api/types";

export type Connection = "connecting" | "live" | "offline" | "signedOut";

/** A browser is told nothing when a link dies silently, so after this much silence the log is asked. */
const quietMs = 8000;
const answerMs = 6000;
/** Further behind than this, fresh pages are smaller than the events. */
const mostEvents = 200;
/** Events that follow each other faster than this are drawn together. */
const frameMs = 30;

interface Follower {
  /** Gets each event once, in order. */
  events(events: LogEvent[]): void;
  /** Events were skipped: read everything again. Also called at the start. */
  reset?(): void;
}

export const useConnection = create<Connection>(() => "connecting");

const followers = new Set<Follower>();
let seq: number | undefined;
let socket: WebSocket | undefined;
let timer: number | undefined;
let checking: AbortController | undefined;
let checkedAt = 0;
let failures = 0;
let timedOut = false;
let waiting: LogEvent[] = [];
let frame: number | undefined;

/** Follows the log until the returned function is called. Whatever is read after `reset` misses no later event. */
export function follow(follower: Follower) {
  followers.add(follower);
  if (seq !== undefined) follower.reset?.();
  return () => void followers.delete(follower);
}

function deliver(events: LogEvent[]) {
  const fresh = events.filter((event) => event.seq > (seq ?? 0));
  if (fresh.length === 0) return false;
  seq = fresh.at(-1)?.seq;
  waiting.push(...fresh);
  if (frame === undefined) flush();
  return true;
}

function flush() {
  const events = waiting;
  waiting = [];
  frame = events.length > 0 ? window.setTimeout(flush, frameMs) : undefined;
  if (events.length > 0) for (const follower of followers) follower.events(events);
}

function checkIn(ms: number) {
  clearTimeout(timer);
  timer = window.setTimeout(check, ms);
}

function hangUp() {
  if (!socket) return;
  socket.onmessage = socket.onclose = null;
  socket.close();
  socket = undefined;
}

function dial() {
  hangUp();
  socket = new WebSocket(socketUrl(`/events?after=${seq}`));
  socket.onmessage = (message) => {
    failures = 0;
    deliver(JSON.parse(message.data));
    // Messages that keep coming can also be ever further behind, on a link too slow for them.
    if (Date.now() - checkedAt < 2 * quietMs) checkIn(quietMs);
  };
  socket.onclose = () => {
    socket = undefined;
    retry();
  };
}

const retry = () => checkIn(Math.min(100 * 2 ** failures++, 3000));

/** Brings seq to the end of the log, and reports whether the socket had missed anything. */
async function catchUp(signal: AbortSignal) {
  // On a link too slow for the events that were missed, asking for them again would never end.
  if (seq !== undefined && !timedOut) {
    try {
      const page = await ok(api.GET("/log", { params: { query: { after: seq, limit: mostEvents } }, signal }));
      if (!page.more) return deliver(page.events as LogEvent[]);
    } catch (error) {
      timedOut = signal.reason === "late";
      if (!(error instanceof ApiError && error.status === 410)) throw error;
    }
  }
  seq = (await ok(api.GET("/threads", { params: { query: { limit: 1 } }, signal }))).seq;
  timedOut = false;
  waiting = [];
  for (const follower of followers) follower.reset?.();
  return true;
}

/** Makes sure that the page is up to date and the socket alive. It replaces a check that is under way. */
export async function check() {
  checking?.abort();
  const mine = new AbortController();
  checking = mine;
  checkedAt = Date.now();
  clearTimeout(timer);
  const limit = setTimeout(() => mine.abort("late"), answerMs);
  try {
    if ((await catchUp(mine.signal)) || socket?.readyState !== WebSocket.OPEN) dial();
    else failures = 0;
    useConnection.setState("live", true);
    checkIn(quietMs);
  } catch (error) {
    if (checking !== mine) return;
    hangUp();
    abandonCalls();
    const refused = error instanceof ApiError && [401, 429].includes(error.status);
    useConnection.setState(refused ? "signedOut" : "offline", true);
    // Wrong sign-ins count against an address, so a page that is signed out waits until it is looked at again.
    if (!refused) retry();
  } finally {
    clearTimeout(limit);
  }
}

/** Calls back each time that the hub is in reach again. */
export const onReconnect = (act: () => void) => useConnection.subscribe((now) => now === "live" && act());

export function startFeed() {
  for (const type of ["online", "offline", "focus"]) addEventListener(type, check);
  document.addEventListener("visibilitychange", () => document.hidden || check());
  void check();
}
