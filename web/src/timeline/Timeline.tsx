import { ArrowDown, Layers } from "lucide-react";
import { memo, useEffect, useEffectEvent, useLayoutEffect, useMemo, useRef, useState } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { useSearchParams } from "wouter";
import { runAction, useActions } from "../actions/registry";
import { api, ok } from "../api/client";
import type { Item, Thread } from "../api/types";
import { restoreDraft } from "../composer/draft";
import { onSend } from "../composer/outbox";
import { cx } from "../lib/cx";
import { useCanWrite } from "../live/me";
import { useRead } from "../live/useRead";
import { usePanel } from "../shell/panel";
import { Button } from "../ui/Button";
import { attempt } from "../ui/toast";
import { Find } from "./Find";
import { ItemView } from "./ItemView";
import type { Items } from "./items";
import { RunEnd } from "./RunEnd";
import { buildRows, foldKey, keysToReveal, type Row, summarize } from "./rows";
import { Line } from "./Step";
import type { TimelineStore } from "./store";
import { useEnd } from "./useEnd";

const doings: Record<string, string> = { preparing: "Preparing", blocked: "Waiting for you" };

const topPx = 40;

const runOf = (row: Row) => (row.type === "item" ? (row.item.run ?? 0) : 0);

const ItemRow = memo(
  ItemView,
  // The toggle depends only on the other two.
  (before, after) => before.item === after.item && before.open === after.open,
);

function Fold({ steps, open, toggle }: { steps: Item[]; open: boolean; toggle(): void }) {
  const failed = steps.filter((step) => step.status === "failed").length;
  return (
    <Line icon={Layers} open={open} toggle={toggle}>
      <span className="truncate text-muted group-hover:text-fg">{summarize(steps)}</span>
      {failed > 0 && <span className="shrink-0 text-xs">{failed} failed</span>}
    </Line>
  );
}

/** A thread comes with its newest runs. The others are read once their items are. */
function useRuns(thread: Thread, firstRun: number) {
  const before = thread.runs[0]?.n ?? 0;
  const query = { before, limit: 1000 };
  const { data } = useRead(
    before > Math.max(firstRun, 1) ? `runs ${thread.id} ${before}` : null,
    () => ok(api.GET("/threads/{id}/runs", { params: { path: { id: thread.id }, query } })),
    (event) => event.threadId === thread.id && event.type === "operation.ended",
  );
  return useMemo(() => [...(data?.runs ?? []), ...thread.runs], [data, thread.runs]);
}

export function Timeline({ thread, items, store }: { thread: Thread; items: Items; store: TimelineStore }) {
  const scroller = useRef<HTMLElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const [place] = useState(store.place);
  const { away, following, toEnd } = useEnd(scroller, !place);
  const [, go] = usePanel();
  const canWrite = useCanWrite();
  const unfolded = store.useUnfolded();
  const runs = useRuns(thread, items.entries[0]?.run ?? 0);
  const shape = items.shape ?? items.entries;
  const rows = useMemo(() => buildRows(shape, runs, unfolded), [shape, runs, unfolded]);
  const reverted = useMemo(() => new Set(runs.filter((run) => run.status === "reverted").map((run) => run.n)), [runs]);
  const [finding, setFinding] = useState(0);
  const [target, setTarget] = useState<{ key: string }>();

  // When rows were added at the start, the list holds its place from the end.
  const start = `${items.next} ${runs[0]?.n}`;
  const lastStart = useRef(start);
  const shift = lastStart.current !== start;
  useLayoutEffect(() => {
    lastStart.current = start;
  });

  useLayoutEffect(() => {
    const handle = list.current;
    if (place) handle?.scrollTo(place.offset);
    return () => {
      store.place = handle && !following.current ? { offset: handle.scrollOffset, cache: handle.cache } : undefined;
    };
  }, [store, place, following]);

  function setUnfolded(keys: string[], open: boolean) {
    following.current = false;
    const next = new Set(store.useUnfolded.getState());
    for (const key of keys) next[open ? "add" : "delete"](key);
    store.useUnfolded.setState(next, true);
  }

  function reveal(item: Item) {
    setUnfolded(keysToReveal(store.useItems.getState().value?.entries ?? [], item), true);
    setTarget({ key: item.itemId });
  }

  const scrollToKey = useEffectEvent((key: string) => {
    const index = rows.findIndex((row) => row.key === key);
    if (index >= 0) list.current?.scrollToIndex(index, { align: "start", offset: -96 });
  });
  useEffect(() => target && scrollToKey(target.key), [target]);

  // A search result links to its item.
  const linked = Number(useSearchParams()[0].get("item"));
  const revealLinked = useEffectEvent(async (n: number) => {
    await attempt(store.loadUntil((value) => (value.next ?? 0) <= n));
    const item = store.useItems.getState().value?.entries.find((entry) => entry.n === n);
    if (item) reveal(item);
  });
  useEffect(() => void (linked && revealLinked(linked)), [linked]);

  const sent = useEffectEvent(toEnd);
  useEffect(() => onSend(() => sent()), []);

  useActions([
    { id: "thread.find", title: "Find in thread", run: () => setFinding((times) => times + 1) },
    { id: "thread.end", title: "Go to the latest message", run: toEnd },
  ]);

  function draw(row: Row) {
    if (row.type === "item") {
      const latest = row.item.status === "running" && items.entries.findLast(({ itemId }) => itemId === row.key);
      return <ItemRow item={latest || row.item} open={row.open} toggle={() => setUnfolded([row.key], !row.open)} />;
    }
    if (row.type === "fold") {
      const keys = row.open ? row.steps.map(foldKey) : [row.key];
      return <Fold steps={row.steps} open={row.open} toggle={() => setUnfolded(keys, !row.open)} />;
    }
    const showChanges = thread.git && row.edited ? () => go({ tab: "changes", run: row.run.n }) : undefined;
    const last = canWrite && row.run.status === "failed" && row.run === runs.at(-1);
    const prompt =
      last && items.entries.findLast((item) => item.run === row.run.n && item.from === "user" && !item.blob);
    const again = prompt
      ? () => {
          restoreDraft(thread.id, prompt);
          runAction("composer.focus");
        }
      : undefined;
    const doing = thread.unreachable ? "Out of reach" : (doings[thread.status] ?? "Working");
    return <RunEnd again={again} run={row.run} doing={doing} showChanges={showChanges} />;
  }

  return (
    <div className="@container relative flex min-h-0 flex-1 flex-col">
      {finding > 0 && (
        <Find
          store={store}
          items={items}
          scroller={scroller}
          asked={finding}
          reveal={reveal}
          close={() => setFinding(0)}
        />
      )}
      <section
        ref={scroller}
        aria-label="Timeline"
        tabIndex={0}
        className="min-h-0 flex-1 overflow-y-auto overflow-x-hidden overscroll-contain -outline-offset-2 [overflow-anchor:none]"
      >
        {/* As wide with a scrollbar as without, so that it lines up with the composer. */}
        <div className="w-[100cqw] pb-4">
          <div style={{ height: topPx }} className="flex items-center justify-center">
            {!!items.next && (
              <Button variant="ghost" onClick={() => attempt(store.loadOlder())}>
                Load earlier
              </Button>
            )}
          </div>
          <Virtualizer
            ref={list}
            scrollRef={scroller}
            data={rows}
            shift={shift}
            cache={place?.cache}
            startMargin={topPx}
            bufferSize={400}
            onScroll={(offset) => offset < 800 && !following.current && store.loadOlder().catch(() => {})}
          >
            {(row) => (
              <div key={row.key} data-row={row.key} className="column">
                <div
                  style={row.depth ? { marginLeft: row.depth * 22 - 16 } : undefined}
                  className={cx("flow-root", row.depth && "border-l pl-4", reverted.has(runOf(row)) && "text-faint")}
                >
                  {draw(row)}
                </div>
              </div>
            )}
          </Virtualizer>
        </div>
      </section>
      <div className="pointer-events-none absolute inset-x-3 bottom-0 h-4 bg-linear-to-t from-surface" />
      {away && (
        <Button
          icon={ArrowDown}
          label="Go to the latest message"
          onClick={toEnd}
          className="absolute bottom-3 left-1/2 -translate-x-1/2 rounded-full! shadow-float"
        />
      )}
    </div>
  );
}
