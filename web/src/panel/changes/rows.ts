import type { Schemas } from "../../api/types";
import type { Draft } from "./drafts";
import type { Hunk, Line } from "./patch";
import type { DiffFile } from "./useDiff";

type Site = Schemas["ProofSite"];

/** A row of the list. Its key lasts while rows come and go around it. */
export type Row = { key: string; file: DiffFile } & (
  | { kind: "file"; open: boolean }
  | { kind: "hunk"; hunk: Hunk }
  // Unified, both sides are the same line.
  | { kind: "line"; left?: Line; right?: Line }
  | { kind: "site"; site: Site }
  // It is adrift if its lines are not in this diff as they were.
  | { kind: "draft"; draft: Draft; adrift?: boolean }
  | { kind: "unread" | "more" | "textless" | "end" }
);

export type LineRow = Row & { kind: "line" };

interface Layout {
  split: boolean;
  isOpen(file: DiffFile): boolean;
  drafts: Draft[];
  sites: Site[];
}

export const allLines = (file: DiffFile) => file.patch?.hunks.flatMap((hunk) => hunk.lines) ?? [];

/** The text of some lines of one side, as far as the diff shows them. */
export function quoteOf(file: DiffFile, { line, endLine, old }: Pick<Draft, "line" | "endLine" | "old">) {
  const within = (n = 0) => n >= line && n <= endLine;
  const lines = allLines(file).filter((each) => within(old ? each.old : each.new));
  return { last: lines.at(-1), quote: lines.map(({ text }) => text.slice(0, 500)).join("\n") };
}

/** The first line of a site's hunk, which begins with what was removed there; none if nothing changed there. */
function lineOfSite(lines: Line[], site: Site) {
  let at = lines.findIndex((line) => (line.new ?? 0) >= site.line);
  if (at < 0) at = lines.length;
  else if (lines[at]?.new !== site.line) return undefined;
  while (at > 0 && lines[at - 1]?.sign === "-") at--;
  return lines[at]?.sign === " " ? undefined : lines[at];
}

function addLines(rows: Row[], file: DiffFile, { split, drafts, sites }: Layout) {
  const { path } = file;
  const above = new Map<Line | undefined, Row[]>();
  const below = new Map<Line | undefined, Row[]>();
  const put = (map: typeof above, line: Line | undefined, row: Row) => map.set(line, [...(map.get(line) ?? []), row]);
  for (const draft of drafts.filter((each) => each.path === path)) {
    const { last, quote } = quoteOf(file, draft);
    if (last && quote === draft.quote) put(below, last, { kind: "draft", key: draft.id, file, draft });
    else rows.push({ kind: "draft", key: draft.id, file, draft, adrift: true });
  }
  for (const site of sites.filter((each) => each.file === path)) {
    const line = lineOfSite(allLines(file), site);
    if (line) put(above, line, { kind: "site", key: `${path}\0site ${site.id}`, file, site });
  }
  for (const [n, hunk] of file.patch?.hunks.entries() ?? []) {
    if (hunk.skipped > 0) rows.push({ kind: "hunk", key: `${path}\0hunk ${n}`, file, hunk });
    for (const line of hunk.lines) {
      if (split && line.sign === "+" && line.other) continue; // it is beside the line that it replaces
      const beside = split ? line.other : undefined;
      const left = split && line.sign === "+" ? undefined : line;
      const right = split && line.sign === "-" ? beside : line;
      const around = (map: typeof above) => [line, beside].flatMap((each) => (each && map.get(each)) || []);
      if (above.size > 0) rows.push(...around(above));
      rows.push({ kind: "line", key: `${path}\0${line.old} ${line.new}`, file, left, right });
      if (below.size > 0) rows.push(...around(below));
    }
  }
}

export function rowsOf(files: DiffFile[], layout: Layout) {
  const rows: Row[] = [];
  for (const file of files) {
    const add = (kind: "unread" | "more" | "textless" | "end") =>
      rows.push({ kind, key: `${file.path}\0${kind}`, file });
    const open = layout.isOpen(file);
    rows.push({ kind: "file", key: file.path, file, open });
    if (!open) continue;
    if (!file.patch) add("unread");
    else addLines(rows, file, layout);
    if (file.partial) add("more");
    else if (file.patch) add(file.patch.hunks.length === 0 ? "textless" : "end");
  }
  return rows;
}
