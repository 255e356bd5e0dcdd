import { describe, expect, test } from "vitest";
import type { Item, LogEvent, Run } from "../api/types";
import { diffLines } from "./Diff";
import { applyToItems, type Entry, withFreshPage } from "./items";
import { buildRows, keysToReveal } from "./rows";

const item = (n: number, more: Partial<Entry> = {}): Entry => ({
  itemId: `i${n}`,
  n,
  run: 1,
  kind: "message",
  status: "completed",
  text: `t${n}`,
  seq: 0,
  ...more,
});
const event = (seq: number, type: string, data: object) => ({ seq, type, data, threadId: "t", at: "" }) as LogEvent;
const delta = (seq: number, text: string) => event(seq, "item.delta", { itemId: "i1", text });
const texts = (items: { entries: Item[] }) => items.entries.map(({ text }) => text);

describe("items", () => {
  const open = item(1, { status: "running", text: "" });
  const log = [event(1, "item.started", open), delta(2, "a"), event(3, "item.started", open), delta(4, "b")];

  test("a page read at any place, with the whole log applied, has each delta once", () => {
    for (const [seq, text] of ["", "a", "a", "ab"].entries()) {
      expect(texts(applyToItems({ entries: [{ ...open, text, seq: seq + 1 }] }, log))).toEqual(["ab"]);
    }
  });

  test("only more of a text that has begun leaves the rows as they are", () => {
    const begun = applyToItems({ entries: [open] }, [delta(1, "a")]);
    const longer = applyToItems(applyToItems(begun, [delta(2, "b")]), [delta(3, "c")]);
    expect(begun.shape).toBeUndefined();
    expect(longer.shape).toBe(begun.entries);
    expect(applyToItems(longer, [event(4, "item.completed", item(1))]).shape).toBeUndefined();
  });

  test("completion replaces the text, and a stream stands in for a blob", () => {
    const ended = (more: Partial<Item>) =>
      texts(applyToItems({ entries: [] }, [...log, event(5, "item.completed", item(1, more))]));
    expect(ended({ text: "a" })).toEqual(["a"]);
    expect(ended({ text: undefined, blob: "x" })).toEqual(["ab"]);
  });

  test("a late item takes its place, unless its page has not been read", () => {
    const late = [2, 6].map((n) => event(n, "item.completed", item(n)));
    expect(texts(applyToItems({ entries: [item(5), item(7)], next: 5 }, late))).toEqual(["t5", "t6", "t7"]);
  });

  test("a fresh page keeps only older items that join it and have ended", () => {
    const page = { entries: [item(2), item(3)], next: 2 };
    expect(texts(withFreshPage({ entries: [item(1), item(2)] }, page))).toEqual(["t1", "t2", "t3"]);
    expect(withFreshPage({ entries: [item(1)] }, page)).toBe(page);
    expect(withFreshPage({ entries: [open, item(2)] }, page)).toBe(page);
  });
});

describe("rows", () => {
  const tool = (n: number, more: Partial<Entry> = {}) => item(n, { kind: "tool", action: "read", ...more });
  const nested = tool(7, { parentId: "i5" });
  const items = [
    tool(1),
    tool(2),
    tool(3, { action: "edit" }),
    item(4, { status: "retracted" }),
    item(5, { kind: "subagent" }),
    tool(6, { parentId: "i5" }),
    nested,
  ];
  const keys = (list: Item[], status: string, unfolded: string[] = []) =>
    buildRows(list, [{ n: 1, status } as Run], new Set(unfolded)).map(({ key }) => key);

  test("calls fold, edits stay out, and a retracted item is gone", () => {
    expect(keys(items, "completed")).toEqual(["fold:i1", "i3", "i5", "run:1"]);
  });

  test("an item inside a subagent's fold can be revealed", () => {
    expect(keys(items, "completed", keysToReveal(items, nested))).toEqual([
      "fold:i1",
      "i3",
      "i5",
      "fold:i6",
      "i6",
      "i7",
      "run:1",
    ]);
  });

  test("an open run shows its running steps and its latest", () => {
    expect(keys([tool(1, { status: "running" }), tool(2), tool(3)], "running")).toEqual([
      "fold:i1",
      "i1",
      "i3",
      "run:1",
    ]);
  });
});

test("a diff's headers are dropped, and lines that look like them are kept", () => {
  const patch = "--- a\n+++ a\n@@ -1,2 +1,2 @@\n--- sql\n+++ x\n same\n--- b\n+++ b\n@@ -0,0 +5 @@\r\n+new\r\n";
  expect(diffLines(patch).map(({ sign, text, n }) => [sign, text, n])).toEqual([
    ["-", "-- sql", undefined],
    ["+", "++ x", 1],
    [" ", "same", 2],
    ["@", "", undefined],
    ["+", "new", 5],
  ]);
});
