import { Highlighted, languageOf } from "../code/Highlighted";
import { cx } from "../lib/cx";

export interface DiffLine {
  sign: "+" | "-" | " " | "@";
  text: string;
  n?: number;
}

/** The lines of a unified diff, without its headers. Text that is no diff gives none. */
export function diffLines(patch: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [n, oldLeft, newLeft] = [0, 0, 0];
  for (const line of patch.split(/\r?\n/)) {
    const hunk = /^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/.exec(line);
    const sign = line[0] ?? " ";
    if (hunk) {
      [oldLeft, n, newLeft] = [Number(hunk[1] ?? 1), Number(hunk[2]), Number(hunk[3] ?? 1)];
      if (lines.length > 0) lines.push({ sign: "@", text: "" });
    } else if ((oldLeft > 0 || newLeft > 0) && (sign === "+" || sign === "-" || sign === " ")) {
      if (sign !== "+") oldLeft--;
      if (sign !== "-") newLeft--;
      lines.push({ sign, text: line.slice(1), n: sign === "-" ? undefined : n++ });
    }
  }
  return lines;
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
              <Highlighted code={text} language={languageOf(path)} />
            </span>
          </div>
        ))}
      </div>
    </div>
  );
}
