import { useCallback, useEffect, useEffectEvent, useRef, useState } from "react";
import type { ApiError } from "../api/client";
import type { LogEvent } from "../api/types";
import { follow, onReconnect } from "./feed";

/** The least time between two reads of one thing, however many events ask for them. */
const pauseMs = 50;

/** Wraps work so that one call runs at a time, and the calls made meanwhile become one more. */
export function coalesced(work: () => Promise<void>) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work();
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
    }
    running = false;
  };
}

export interface Read<T> {
  data?: T;
  error?: ApiError;
  reload(): void;
}

/**
 * Reads something from the hub, and again after each event that makes it stale and after a lost connection.
 * The key names what is read; with null nothing is. The last data stays on screen while it is read again.
 */
export function useRead<T>(key: string | null, read: () => Promise<T>, stale?: (event: LogEvent) => boolean): Read<T> {
  const [state, setState] = useState<{ key?: string; data?: T; error?: ApiError }>({});
  const loader = useRef(() => {});
  const readNow = useEffectEvent(read);
  const isStale = useEffectEvent((event: LogEvent) => stale?.(event) ?? false);

  useEffect(() => {
    if (key === null) return;
    let wanted = true;
    let failed = false;
    const load = coalesced(async () => {
      if (!wanted) return;
      const result = await readNow().then(
        (data) => ({ data, error: undefined }),
        (error: ApiError) => ({ data: undefined, error }),
      );
      failed = result.error !== undefined;
      if (!wanted) return;
      setState((last) => (result.error?.passing && last.key === key && last.data ? last : { key, ...result }));
    });
    loader.current = load;
    const unfollow = follow({ events: (events) => events.some(isStale) && load(), reset: load });
    const unwatch = onReconnect(() => failed && load());
    return () => {
      wanted = false;
      unfollow();
      unwatch();
    };
  }, [key]);

  const reload = useCallback(() => void loader.current(), []);
  return state.key === key ? { data: state.data, error: state.error, reload } : { reload };
}
