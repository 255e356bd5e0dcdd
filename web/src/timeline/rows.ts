import type { Item, Run } from "../api/types";
import { capital, count } from "../lib/format";

/** A line of the virtual list. Whatever unfolds becomes rows of its own, so that no row is ever huge. */
export type Row = { key: string; depth: number } & (
  | { type: "item"; item: Item; open: boolean }
  | { type: "fold"; steps: Item[]; open: boolean }
  | { type: "end"; run: Run; edited: boolean }
);

/** Edits stay in view; the other calls and the reasoning fold. */
const folds = (item: Item) => item.kind === "reasoning" || (item.kind === "tool" && !isEdit(item));

export const isEdit = (item: Item) => item.action === "edit" && item.status === "completed";

/** A fold is open if any of its steps is marked, so that it stays open when an older page adds to its start. */
export const foldKey = (step: Item) => `fold:${step.itemId}`;

const isBlank = (item: Item) =>
  item.status === "retracted" ||
  (item.kind === "message" && !item.from && !item.text && !item.blob) ||
  (item.kind === "reasoning" && item.status !== "running" && !item.text && !item.blob);

export function buildRows(items: Item[], runs: Run[], unfolded: ReadonlySet<string>): Row[] {
  const subagents = new Map<string, Item[]>();
  const top: Item[] = [];
  for (const item of items) {
    if (isBlank(item)) continue;
    (subagents.get(item.parentId ?? "") ?? top).push(item);
    if (item.kind === "subagent") subagents.set(item.itemId, []);
  }

  const rows: Row[] = [];
  function addItem(item: Item, depth: number) {
    const open = unfolded.has(item.itemId);
    rows.push({ type: "item", key: item.itemId, depth, item, open });
    const inner = subagents.get(item.itemId);
    if (!inner) return;
    if (open) add(inner, depth + 1, item.status === "running");
    else if (item.status === "running") add(inner.filter(folds).slice(-1), depth + 1, false);
  }

  function addFold(steps: Item[], depth: number, live: boolean) {
    const [first] = steps;
    if (!first) return;
    if (steps.length === 1) return addItem(first, depth);
    const open = unfolded.size > 0 && steps.some((step) => unfolded.has(foldKey(step)));
    rows.push({ type: "fold", key: foldKey(first), depth, steps, open });
    // At work, the latest step stays in view even between calls, so that the list does not bounce.
    for (const step of steps) {
      if (open || step.status === "running" || (live && step === steps.at(-1))) addItem(step, depth + 1);
    }
  }

  function add(list: Item[], depth: number, live: boolean) {
    let steps: Item[] = [];
    for (const item of list) {
      if (folds(item)) {
        steps.push(item);
        continue;
      }
      addFold(steps, depth, false);
      steps = [];
      addItem(item, depth);
    }
    addFold(steps, depth, live);
  }

  const byRun = new Map<number, Item[]>(runs.filter((run) => run.n > (items[0]?.run ?? 0)).map((run) => [run.n, []]));
  for (const item of top) {
    const list = byRun.get(item.run ?? 0);
    if (list) list.push(item);
    else byRun.set(item.run ?? 0, [item]);
  }
  const known = new Map(runs.map((run) => [run.n, run]));
  for (const [n, list] of [...byRun].sort(([a], [b]) => a - b)) {
    const run = known.get(n);
    add(list, 0, run?.status === "running");
    if (run) rows.push({ type: "end", key: `run:${n}`, depth: 0, run, edited: list.some(isEdit) });
  }
  return rows;
}

/** What must be unfolded for an item and its text to be in view. */
export function keysToReveal(items: Item[], item: Item): string[] {
  const parent = item.parentId ? items.find((other) => other.itemId === item.parentId) : undefined;
  return [item.itemId, foldKey(item), ...(parent ? keysToReveal(items, parent) : [])];
}

/** Such as "Read 3 files, ran 2 commands". */
export function summarize(steps: Item[]) {
  const calls = steps.filter((step) => step.kind === "tool");
  const of = (action: string) => calls.filter((call) => call.action === action).length;
  const [read, ran, fetched] = [of("read"), of("command"), of("fetch")];
  const delegated = calls.filter((call) => call.tool?.endsWith("delegate_task")).length;
  const other = calls.length - read - ran - fetched - delegated;
  const parts = [
    calls.length < steps.length && "thought",
    read && `read ${count(read, "file")}`,
    ran && `ran ${count(ran, "command")}`,
    fetched && `fetched ${count(fetched, "page")}`,
    delegated && `delegated ${count(delegated, "task")}`,
    other && `used ${count(other, "tool")}`,
  ];
  return capital(parts.filter(Boolean).join(", "));
}
