import { useState } from "react";
import type { Draft } from "./drafts";
import type { Line } from "./patch";
import { type LineRow, quoteOf, type Row } from "./rows";

/** The keys of the rows at both ends of a selection, and in a split diff its side. */
interface Cursor {
  from: string;
  to: string;
  left: boolean;
}

/** The lines that the keyboard, or a click, has picked. They are all in one file. */
export function useCursor(rows: Row[], indexOf: (key?: string) => number) {
  const [cursor, setCursor] = useState<Cursor>();
  const lineOf = (row: LineRow, left?: boolean) => (left ? (row.left ?? row.right) : (row.right ?? row.left)) as Line;

  function rowsIn(picked: Cursor | undefined) {
    const ends = [indexOf(picked?.from), indexOf(picked?.to)].sort((a, b) => a - b) as [number, number];
    return ends[0] < 0 ? [] : rows.slice(ends[0], ends[1] + 1).filter((row) => row.kind === "line");
  }

  /** Goes to a row, and gives the selection that results. */
  function pick(row: Row, extend: boolean, left = cursor?.left ?? false) {
    const from = extend && cursor && rows[indexOf(cursor.from)]?.file === row.file ? cursor.from : row.key;
    const next = { from, to: row.key, left };
    setCursor(next);
    return next;
  }

  /** Lines are counted in the new file, unless all of them were removed or the left side's hold such a one. */
  function placeOf(picked = cursor): Omit<Draft, "id"> | undefined {
    const chosen = rowsIn(picked);
    const lines = chosen.map((row) => lineOf(row, picked?.left));
    if (!chosen[0]) return undefined;
    const removed = ({ sign }: Line) => sign === "-";
    const old = picked?.left ? lines.some(removed) : lines.every(removed);
    const numbers = lines.flatMap((line) => (old ? line.old : line.new) ?? []);
    const range = { old, line: numbers[0] ?? 1, endLine: numbers.at(-1) ?? 1 };
    return { path: chosen[0].file.path, ...range, quote: quoteOf(chosen[0].file, range).quote };
  }

  const at = indexOf(cursor?.to);
  const row = rows[at];
  return {
    /** The index of the row that it is on, or -1. */
    at,
    line: row?.kind === "line" ? lineOf(row, cursor?.left) : undefined,
    left: cursor?.left,
    selected: new Set(rowsIn(cursor).map((each) => lineOf(each, cursor?.left))),
    pick,
    placeOf,
    clear: () => setCursor(undefined),
  };
}
