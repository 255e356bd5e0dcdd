import { Highlighted, languageOf } from "../code/Highlighted";
import { cx } from "../lib/cx";
import { visible } from "../lib/format";
import { parsePatch } from "../panel/changes/patch";

export interface DiffLine {
  sign: "+" | "-" | " " | "@";
  text: string;
  n?: number;
}

/** The lines of a unified diff, without its headers. Text that is no diff gives none. */
export function diffLines(patch: string): DiffLine[] {
  return parsePatch(patch.endsWith("\n") ? patch : `${patch}\n`, "").hunks.flatMap((hunk, i): DiffLine[] => [
    ...(i > 0 ? [{ sign: "@", text: "" } as const] : []),
    ...hunk.lines.map((line) => ({ sign: line.sign, text: line.text, n: line.new })),
  ]);
}

const grounds = { "+": "bg-ok-soft", "-": "bg-bad-soft", " ": "", "@": "bg-sunken" };

export function Diff({ lines, path, className }: { lines: DiffLine[]; path: string; className?: string }) {
  return (
    <div tabIndex={0} className={cx("overflow-auto font-mono text-xs leading-5", className)}>
      <div className="w-max min-w-full">
        {lines.map(({ sign, text, n }, i) => (
          <div key={i} className={cx("flex whitespace-pre pr-3", grounds[sign])}>
            <span className="w-10 shrink-0 select-none text-right text-faint">{sign === "@" ? "⋯" : n}</span>
            <span className={cx("w-6 shrink-0 select-none text-center", sign === "+" ? "text-ok" : "text-bad")}>
              {sign !== "@" && sign}
            </span>
            <span>
              <Highlighted code={visible(text)} language={languageOf(path)} />
            </span>
          </div>
        ))}
      </div>
    </div>
  );
}
