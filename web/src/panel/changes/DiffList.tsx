import {
  type CSSProperties,
  createContext,
  type KeyboardEvent,
  type MouseEvent,
  type Ref,
  use,
  useCallback,
  useImperativeHandle,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { type CustomItemComponentProps, Virtualizer, type VirtualizerHandle } from "virtua";
import { useActions } from "../../actions/registry";
import { cx } from "../../lib/cx";
import { useTouch } from "../../lib/media";
import { SiteMark } from "../proof/Sites";
import { DiffLine } from "./DiffLine";
import { addDraft, draftText } from "./drafts";
import { FileHeader, HunkHeader, More, Textless, Unread } from "./FileRows";
import type { Hunk, Line } from "./patch";
import { DraftCard } from "./Review";
import type { Row } from "./rows";
import { useCursor } from "./useCursor";
import type { DiffFile } from "./useDiff";

export interface DiffListHandle {
  /** Scrolls to a file, or to one of its sites. */
  show(path: string, site?: string): void;
}

interface Props {
  ref: Ref<DiffListHandle>;
  threadId: string;
  rows: Row[];
  split: boolean;
  canComment: boolean;
  viewed: ReadonlySet<string>;
  want(path: string): void;
  more(path: string): void;
  onFold(file: DiffFile, open: boolean): void;
  onViewed(file: DiffFile): void;
  onRead?(file: DiffFile): void;
  /** Shows the lines that are left out before a hunk. */
  onGap?(file: DiffFile, hunk: Hunk): void;
  /** Says which file is at the top. */
  onReach(path: string): void;
}

const Stuck = createContext(0);

/** The header of the file that is being read stays at the top. */
function Item({ style, index, ...rest }: CustomItemComponentProps) {
  const stuck: CSSProperties | false = use(Stuck) === index && { position: "sticky", top: 0, zIndex: 1 };
  return <div {...rest} style={{ ...style, ...stuck }} />;
}

/** Room for a stuck header above a row that is scrolled to. */
const headroom = 60;

export function DiffList(props: Props) {
  const { ref, threadId, rows, split, canComment, viewed } = props;
  const box = useRef<HTMLElement>(null);
  const list = useRef<VirtualizerHandle>(null);
  const touch = useTouch();
  const [editing, setEditing] = useState<string>();
  const [topPath, setTopPath] = useState<string>();
  const indexes = useMemo(() => new Map(rows.map((row, i) => [row.key, i])), [rows]);
  const indexOf = (key = "") => indexes.get(key) ?? -1;
  const cursor = useCursor(rows, indexOf);
  const stuck = Math.max(0, indexOf(topPath));

  /** The row at the top. The list goes by index, so this keeps the place when rows come or go above it. */
  const top = useRef<{ key: string; path: string; index: number; offset: number }>(undefined);
  function noteTop(index: number, offset = 0) {
    const row = rows[index];
    if (!row) return;
    top.current = { key: row.key, path: row.file.path, index, offset };
    setTopPath(row.file.path);
    props.onReach(row.file.path);
  }
  function scrollTo(index: number, offset = 0) {
    list.current?.scrollToIndex(index, { offset });
    noteTop(index, offset);
  }
  useLayoutEffect(() => {
    if (!top.current) return;
    const { key, path, index, offset } = top.current;
    if (indexes.has(key) && indexOf(key) !== index) scrollTo(indexOf(key), offset);
    else if (!indexes.has(key) && indexes.has(path)) scrollTo(indexOf(path));
  }, [indexes]);

  useImperativeHandle(ref, () => ({
    show(path, site) {
      const index = indexOf(site ? `${path}\0site ${site}` : path);
      if (index >= 0) scrollTo(index, site ? -2 * headroom : 0);
    },
  }));

  function comment(place: ReturnType<typeof cursor.placeOf>) {
    if (place && canComment) setEditing(addDraft(threadId, place));
  }

  function onPick(line: Line, event: MouseEvent) {
    const target = event.target as Element;
    const tapped = touch && !target.closest("button") && getSelection()?.isCollapsed;
    const row = rows.find((each) => each.kind === "line" && (each.left === line || each.right === line));
    if (row?.kind !== "line" || (!tapped && !target.closest("[data-gutter]"))) return;
    // A phone has no Shift, so there a second tap, before anything is written, makes a range.
    const extend = event.shiftKey || (touch && editing !== undefined && !draftText(editing));
    comment(cursor.placeOf(cursor.pick(row, extend, split && line.sign === "-")));
  }
  // The lines are memoized, so they get a function that never changes.
  const latestPick = useRef(onPick);
  useLayoutEffect(() => {
    latestPick.current = onPick;
  });
  const pickLine = useCallback<typeof onPick>((line, event) => latestPick.current(line, event), []);

  /** Where the keys act: at the cursor while that is in view, and else at the top. */
  function here() {
    const { scrollOffset = 0, viewportSize = 0 } = list.current ?? {};
    const y = cursor.at < 0 ? -Infinity : (list.current?.getItemOffset(cursor.at) ?? 0) - scrollOffset;
    return y >= -headroom && y <= viewportSize + headroom ? cursor.at : (top.current?.index ?? 0);
  }
  function next(kind: Row["kind"], step: 1 | -1, from: number) {
    let index = from + step;
    while (rows[index] && rows[index]?.kind !== kind) index += step;
    return index;
  }
  function moveLine(step: 1 | -1, extend: boolean) {
    const index = next("line", step, here());
    if (!rows[index] || !list.current) return;
    cursor.pick(rows[index], extend);
    const covered = list.current.getItemOffset(index) < list.current.scrollOffset + headroom;
    list.current.scrollToIndex(index, covered ? { offset: -headroom } : { align: "nearest" });
  }
  function moveFile(step: 1 | -1) {
    const index = next("file", step, here());
    if (!rows[index]) return;
    cursor.pick(rows[index], false);
    scrollTo(index);
  }
  const withFile = (act: (file: DiffFile) => void) => () => {
    const file = rows[here()]?.file;
    if (file) act(file);
    if (file && cursor.at >= 0) cursor.pick(rows[indexOf(file.path)] as Row, false);
  };
  const toggleViewed = withFile(props.onViewed);
  const toSide = (left: boolean) => split && rows[cursor.at] && cursor.pick(rows[cursor.at] as Row, true, left);

  useActions([
    { id: "changes.nextFile", title: "Next changed file", minor: true, run: () => moveFile(1) },
    { id: "changes.previousFile", title: "Previous changed file", minor: true, run: () => moveFile(-1) },
    { id: "changes.viewed", title: "Mark this file as viewed, or not", minor: true, run: toggleViewed },
  ]);

  function onKeyDown(event: KeyboardEvent) {
    const { key, shiftKey } = event;
    const onList = event.target === box.current;
    if (event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLTextAreaElement) return;
    const keys: Record<string, (() => unknown) | false> = {
      arrowdown: () => moveLine(1, shiftKey),
      arrowup: () => moveLine(-1, shiftKey),
      arrowleft: () => toSide(true),
      arrowright: () => toSide(false),
      j: () => moveLine(1, shiftKey),
      k: () => moveLine(-1, shiftKey),
      n: () => moveFile(1),
      p: () => moveFile(-1),
      v: toggleViewed,
      c: () => comment(cursor.placeOf()),
      enter: onList && (() => comment(cursor.placeOf())),
      escape: cursor.at >= 0 && cursor.clear,
    };
    const act = keys[key.toLowerCase()];
    if (!act) return;
    event.preventDefault();
    event.stopPropagation();
    box.current?.focus(); // what had it may scroll out of the list
    act();
  }

  function draw(row: Row) {
    const { file } = row;
    switch (row.kind) {
      case "file":
        return (
          <FileHeader
            file={file}
            open={row.open}
            viewed={viewed.has(file.path)}
            onFold={() => props.onFold(file, !row.open)}
            onViewed={() => props.onViewed(file)}
            onRead={props.onRead && (() => props.onRead?.(file))}
          />
        );
      case "line": {
        const half = (line: Line | undefined, side: "old" | "new" | "both") => (
          <DiffLine
            line={line}
            side={side}
            selected={
              line && cursor.selected.has(line) && (line.sign !== " " || (side === "old") === (split && cursor.left))
            }
            onPick={canComment ? pickLine : undefined}
          />
        );
        return (
          <div className="flex">
            {split && half(row.left, "old")}
            {half(row.right, split ? "new" : "both")}
          </div>
        );
      }
      case "draft": {
        const onEdit = (on: boolean) => {
          setEditing(on ? row.key : undefined);
          if (on) return;
          cursor.pick(draftText(row.key) ? row : (rows[indexOf(row.key) - 1] as Row), false);
          box.current?.focus();
        };
        return (
          <DraftCard
            threadId={threadId}
            draft={row.draft}
            adrift={row.adrift}
            editing={editing === row.key}
            onEdit={onEdit}
          />
        );
      }
      case "hunk":
        return <HunkHeader hunk={row.hunk} onOpen={props.onGap && (() => props.onGap?.(file, row.hunk))} />;
      case "site":
        return <SiteMark site={row.site} />;
      case "unread":
        return <Unread file={file} want={props.want} />;
      case "more":
        return <More file={file} onMore={() => props.more(file.path)} />;
      case "textless":
        return <Textless file={file} />;
      case "end":
        return <div className="border-b" />;
    }
  }

  const digits = useMemo(() => {
    const highest = (most: number, row: Row) =>
      row.kind === "line" ? Math.max(most, row.left?.old ?? 0, row.right?.new ?? 0) : most;
    return String(rows.reduce(highest, 100)).length;
  }, [rows]);

  return (
    // The rows would cover an outline of the list itself.
    <div
      className={cx(
        "relative flex min-h-0 min-w-0 flex-1 after:pointer-events-none after:absolute after:inset-0 after:border-accent",
        !cursor.line && "has-[>:focus-visible]:after:border",
      )}
    >
      <section
        ref={box}
        aria-label="Diff"
        aria-description="Arrows pick a line, and with Shift several. C comments, V marks the file as viewed, N and P go to the next and previous file."
        tabIndex={0}
        onKeyDown={onKeyDown}
        style={{ "--digits": `${digits + 1.5}ch` } as CSSProperties}
        className="relative isolate min-w-0 flex-1 outline-none overflow-y-auto overscroll-contain font-mono text-xs leading-5 contain-strict [overflow-anchor:none]"
      >
        <Stuck value={stuck}>
          <Virtualizer
            ref={list}
            data={rows}
            item={Item}
            itemSize={20}
            bufferSize={400}
            keepMounted={[stuck, indexOf(editing)].filter((index) => index >= 0)}
            onScroll={(offset) => {
              const index = list.current?.findItemIndex(offset + 1) ?? 0;
              noteTop(index, offset - (list.current?.getItemOffset(index) ?? 0));
            }}
          >
            {(row) => <div key={row.key}>{draw(row)}</div>}
          </Virtualizer>
        </Stuck>
        <span aria-live="polite" className="sr-only top-0">
          {cursor.line &&
            `${cursor.line.sign} ${cursor.line.new ?? cursor.line.old}: ${cursor.line.text.slice(0, 200)}`}
        </span>
      </section>
    </div>
  );
}
