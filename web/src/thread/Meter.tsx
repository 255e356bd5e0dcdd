import type { Thread } from "../api/types";
import { cx } from "../lib/cx";
import { compact, dollars } from "../lib/format";

/** How full the agent's context is, and what the thread and its children have cost. */
export function Meter({ thread: { context, spend } }: { thread: Thread }) {
  const cost = Object.values(spend).reduce((sum, part) => sum + (part.costUsd ?? 0), 0);
  const percent = context?.maxTokens
    ? Math.min(100, Math.round((100 * context.usedTokens) / context.maxTokens))
    : undefined;
  const label = `Context: ${compact(context?.usedTokens ?? 0)}${context?.maxTokens ? ` of ${compact(context.maxTokens)}` : ""} tokens`;
  return (
    <span className="flex shrink-0 items-center gap-2.5 text-faint text-xs tabular-nums">
      {context && (
        <span role="img" aria-label={label} title={label} className="flex items-center gap-1.5">
          {percent !== undefined && (
            <svg aria-hidden="true" viewBox="0 0 16 16" fill="none" strokeWidth="2.5" className="size-3.5 -rotate-90">
              <circle cx="8" cy="8" r="6" className="stroke-edge" />
              <circle
                cx="8"
                cy="8"
                r="6"
                pathLength="100"
                strokeDasharray={`${percent} 100`}
                className={cx(percent < 80 ? "stroke-muted" : "stroke-warn")}
              />
            </svg>
          )}
          {percent === undefined ? `${compact(context.usedTokens)} tokens` : `${percent}%`}
        </span>
      )}
      {cost > 0 && <span title="What the agents reported, tasks included">{dollars(cost)}</span>}
    </span>
  );
}
