import { cx } from "../lib/cx";
import { showKeys, useKeys } from "./keys";

/** The keys of an action, where there is a keyboard. */
export function KeyHint({ action, className }: { action: string; className?: string }) {
  const keys = useKeys(action);
  return (
    keys && (
      <span aria-hidden className={cx("shrink-0 font-normal text-xs pointer-coarse:hidden", className ?? "text-faint")}>
        {showKeys(keys)}
      </span>
    )
  );
}
