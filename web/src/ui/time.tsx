import { useCallback, useSyncExternalStore } from "react";
import { age, duration, moment } from "../lib/format";

/** Draws again only when the text for the time since then has changed. */
function useSince(time: string, format: (ms: number) => string, everyMs: number) {
  const subscribe = useCallback(
    (tick: () => void) => {
      const timer = setInterval(tick, everyMs);
      return () => clearInterval(timer);
    },
    [everyMs],
  );
  return useSyncExternalStore(subscribe, () => format(Date.now() - Date.parse(time)));
}

export function Age({ time }: { time: string }) {
  return (
    <time
      dateTime={time}
      onPointerEnter={(event) => event.currentTarget.setAttribute("title", moment(time))}
      className="min-w-6 shrink-0 text-right text-faint text-xs tabular-nums"
    >
      {useSince(time, age, 20_000)}
    </time>
  );
}

export const Elapsed = ({ since }: { since: string }) => (
  <span className="tabular-nums">{useSince(since, duration, 1000)}</span>
);
