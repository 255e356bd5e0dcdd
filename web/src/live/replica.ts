import { create } from "zustand";
import type { ApiError } from "../api/client";
import type { LogEvent } from "../api/types";
import { follow, onReconnect } from "./feed";
import { coalesced } from "./useRead";

/**
 * A store that holds a page from the hub with every later event applied to it.
 * `read` gives the page and where in the log it was read; `apply` must return its argument if nothing changes.
 */
export function replica<T>(read: () => Promise<{ value: T; seq: number }>, apply: (value: T, events: LogEvent[]) => T) {
  const use = create<{ value?: T; error?: ApiError }>(() => ({}));
  let seq = 0;
  // While a page is on its way, events are kept: it may have been read before them.
  let kept: LogEvent[] | undefined;

  const newer = (events: LogEvent[]) => events.filter((event) => event.seq > seq);

  function change(edit: (value: T) => T) {
    use.setState((state) => {
      const value = state.value && edit(state.value);
      return value === state.value ? state : { value };
    });
  }

  const load = coalesced(async () => {
    kept = [];
    try {
      const page = await read();
      seq = page.seq;
      use.setState({ value: apply(page.value, newer(kept)), error: undefined });
    } catch (error) {
      use.setState({ error: error as ApiError });
    }
    kept = undefined;
  });

  /** Keeps the store up to date until the returned function is called. */
  function start() {
    const unwatch = onReconnect(() => use.getState().error && load());
    const unfollow = follow({
      reset: load,
      events(events) {
        kept?.push(...events);
        change((value) => apply(value, newer(events)));
      },
    });
    return () => {
      unfollow();
      unwatch();
    };
  }

  return { use, start, load, change };
}
