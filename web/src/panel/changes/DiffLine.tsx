import { type MouseEvent, memo } from "react";
import { cx } from "../../lib/cx";
import { Code } from "../Code";
import { marked, tokensOf } from "../tokens";
import { editsOf } from "./edits";
import type { Line } from "./patch";

const grounds = { "+": "bg-ok-soft", "-": "bg-bad-soft", " ": "" };
const edits = { "+": "bg-ok/20", "-": "bg-bad/20", " ": "" };

const plus =
  "after:absolute after:top-0.5 after:left-full after:ml-0.5 after:size-4 after:rounded after:bg-accent-fill after:text-center after:font-bold after:text-on-accent after:leading-4 after:content-none group-hover/line:after:content-['+']";

interface Props {
  line?: Line;
  /** Which numbers it shows. */
  side: "old" | "new" | "both";
  selected?: boolean;
  /** Begins a comment. Absent where none can be written. */
  onPick?(line: Line, event: MouseEvent): void;
}

/** A line of a unified diff, or half of a split one. */
export const DiffLine = memo(({ line, side, selected, onPick }: Props) => {
  if (!line) return <div className="min-w-0 flex-1 bg-sunken not-first:border-l" />;
  const { sign, other } = line;
  const gutter = "flex shrink-0 select-none items-start text-right text-faint tabular-nums *:w-(--digits)";
  // The style draws the numbers, so that they are never copied or found with the code.
  const numbers = (
    <>
      {side === "both" && <span data-n={line.old} className="before:content-[attr(data-n)] max-md:hidden" />}
      <span
        data-n={side === "old" ? line.old : (line.new ?? line.old)}
        className={cx("before:content-[attr(data-n)]", side === "both" && sign === "-" && "md:invisible")}
      />
    </>
  );
  const ending = line.unended ? "No newline at the end" : other?.text === line.text && line.crlf && "CRLF";
  return (
    // biome-ignore lint/a11y: a number is too small for a thumb, so the whole line takes a tap; the list has the keys
    <div
      data-sign={sign}
      onClick={(event) => onPick?.(line, event)}
      className={cx(
        "group/line relative flex min-w-0 flex-1 not-first:border-l",
        selected ? "bg-accent-soft shadow-[inset_2px_0_var(--color-accent)]" : grounds[sign],
      )}
    >
      {onPick ? (
        <button
          type="button"
          tabIndex={-1}
          data-gutter
          aria-label={`Comment on ${sign === "-" ? `old line ${line.old}` : `line ${line.new}`}`}
          className={cx(gutter, "relative cursor-pointer outline-none", plus)}
        >
          {numbers}
        </button>
      ) : (
        <span className={gutter}>{numbers}</span>
      )}
      <span className={cx("w-5 shrink-0 select-none text-center", sign === "+" ? "text-ok" : "text-bad")}>{sign}</span>
      <Code tokens={marked(tokensOf(line), editsOf(line), edits[sign])} />
      {ending && <span className="max-w-1/3 select-none pr-3 font-sans text-faint">{ending}</span>}
    </div>
  );
});
