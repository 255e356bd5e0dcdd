import { diffWordsWithSpace } from "diff";
import type { Range } from "../tokens";
import type { Line } from "./patch";

/** The words in which a line differs from its other. A line that has little in common with it has none. */
export function editsOf({ text, sign, other }: Line): Range[] {
  if (!other || text.length + other.text.length > 1000) return [];
  const [from, to] = sign === "-" ? [text, other.text] : [other.text, text];
  const ranges: Range[] = [];
  let [at, same] = [0, 0];
  for (const { value, added, removed } of diffWordsWithSpace(from, to, { maxEditLength: 40 }) ?? []) {
    if (sign === "-" ? added : removed) continue;
    const last = ranges.at(-1);
    if (!added && !removed) same += value.trim().length;
    else if (last && !text.slice(last[1], at).trim()) last[1] = at + value.length;
    else ranges.push([at, at + value.length]);
    at += value.length;
  }
  return same * 3 >= Math.max(from.trim().length, to.trim().length) ? ranges : [];
}
