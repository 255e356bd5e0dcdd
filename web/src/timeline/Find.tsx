import { ChevronDown, ChevronUp, X } from "lucide-react";
import { type RefObject, useDeferredValue, useEffect, useEffectEvent, useMemo, useRef, useState } from "react";
import type { Item } from "../api/types";
import { Button } from "../ui/Button";
import { attempt } from "../ui/toast";
import type { Items } from "./items";
import type { TimelineStore } from "./store";

const literal = (text: string, flags: string) =>
  new RegExp(
    text.replace(/[^\w\s]/g, (c) => (c < "\x7f" ? `\\${c}` : c)),
    flags,
  );

function matching(items: Item[], query: string) {
  if (!query) return [];
  const pattern = literal(query, "i");
  return items.filter(
    (item) => item.status !== "retracted" && (pattern.test(item.title ?? "") || pattern.test(item.text ?? "")),
  );
}

/** Marks the query in the rows that are drawn, without touching their elements. */
function useMarks(scroller: RefObject<HTMLElement | null>, query: string, current?: string) {
  useEffect(() => {
    const box = scroller.current;
    if (!box || !query) return;
    const mark = () => {
      const [all, found] = [new Highlight(), new Highlight()];
      const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
      for (let node = walker.nextNode(); node; node = walker.nextNode()) {
        for (const match of node.textContent?.matchAll(literal(query, "gi")) ?? []) {
          const range = new Range();
          range.setStart(node, match.index);
          range.setEnd(node, match.index + match[0].length);
          (node.parentElement?.closest<HTMLElement>("[data-row]")?.dataset.row === current ? found : all).add(range);
        }
      }
      CSS.highlights.set("find", all).set("found", found);
    };
    const observer = new MutationObserver(mark);
    observer.observe(box, { subtree: true, childList: true, characterData: true });
    mark();
    return () => {
      observer.disconnect();
      CSS.highlights.clear();
    };
  }, [scroller, query, current]);
}

interface Props {
  store: TimelineStore;
  items: Items;
  scroller: RefObject<HTMLElement | null>;
  /** Counts the calls for it; each one takes the focus. */
  asked: number;
  reveal(item: Item): void;
  close(): void;
}

/** Finds from the newest item back, and reads older pages only when it runs out of matches. */
export function Find({ store, items, scroller, asked, reveal, close }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const query = useDeferredValue(typed);
  const [current, setCurrent] = useState<Item>();
  const matches = useMemo(() => matching(items.entries, query), [items, query]);
  const search = useRef(0);
  useMarks(scroller, query, current?.itemId);
  useEffect(() => void (asked && input.current?.select()), [asked]);

  function show(item: Item | undefined) {
    setCurrent(item);
    if (item) reveal(item);
  }

  async function older(than: number) {
    const mine = ++search.current;
    const find = (value?: Items) => matching(value?.entries ?? [], query);
    await attempt(
      store.loadUntil((value) => !query || mine !== search.current || find(value).some((item) => item.n < than)),
    );
    const all = find(store.useItems.getState().value);
    if (mine === search.current) show(all.findLast((item) => item.n < than) ?? all.at(-1));
  }
  const newer = () => show(matches.find((item) => item.n > (current?.n ?? 0)) ?? matches[0]);

  const restart = useEffectEvent((_: string) => older(Infinity));
  useEffect(() => {
    void restart(query);
    return () => void search.current++;
  }, [query]);

  const position = matches.length - matches.findIndex((item) => item.n === current?.n);
  const tally =
    position <= matches.length ? `${position} of ${matches.length}${items.next ? "+" : ""}` : items.next ? "…" : "None";
  return (
    <search className="popup absolute top-2 right-3 z-10 flex items-center gap-0.5 p-1 pl-3 max-md:left-3">
      <input
        ref={input}
        aria-label="Find in thread"
        placeholder="Find in thread"
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
        onKeyDown={({ key, shiftKey }) => {
          if (key === "Enter") void (shiftKey ? newer() : older(current?.n ?? Infinity));
          if (key !== "Escape") return;
          close();
          scroller.current?.focus();
        }}
        className="w-40 min-w-0 flex-1 outline-none max-md:text-lg"
      />
      <output className="min-w-16 px-1 text-right text-faint text-xs tabular-nums">{query && tally}</output>
      <Button variant="ghost" icon={ChevronUp} label="Earlier match" onClick={() => older(current?.n ?? Infinity)} />
      <Button variant="ghost" icon={ChevronDown} label="Later match" onClick={newer} />
      <Button variant="ghost" icon={X} label="Close find" onClick={close} />
    </search>
  );
}
