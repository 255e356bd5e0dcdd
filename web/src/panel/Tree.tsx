import { ChevronRight } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useId, useRef, useState } from "react";
import { Virtualizer, type VirtualizerHandle } from "virtua";
import { cx } from "../lib/cx";
import { visible } from "../lib/format";

export interface TreeRow {
  path: string;
  name: string;
  depth: number;
  /** Set on a folder only. */
  open?: boolean;
  icon?: ReactNode;
  detail?: ReactNode;
}

interface Props {
  label: string;
  /** Those that show, in order. */
  rows: TreeRow[];
  selected?: string;
  /** Opens a file, or opens or closes a folder. */
  onPick(row: TreeRow): void;
  className?: string;
}

/** A virtual tree of files, with one tab stop and the usual arrow keys. */
export function Tree({ label, rows, selected, onPick, className }: Props) {
  const id = useId();
  const list = useRef<VirtualizerHandle>(null);
  const [cursor, setCursor] = useState<string>();
  const indexOf = (path?: string) => rows.findIndex((row) => row.path === path);
  const at = Math.max(0, indexOf(cursor ?? selected));
  const selectedAt = indexOf(selected);
  useEffect(() => {
    if (selectedAt >= 0) list.current?.scrollToIndex(selectedAt, { align: "nearest" });
  }, [selected, selectedAt >= 0]);

  function move(to: number) {
    if (!rows[to]) return;
    setCursor(rows[to].path);
    list.current?.scrollToIndex(to, { align: "nearest" });
  }

  function onKeyDown(event: KeyboardEvent) {
    const row = rows[at];
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    const keys: Record<string, () => void> = {
      ArrowDown: () => move(at + 1),
      ArrowUp: () => move(at - 1),
      Home: () => move(0),
      End: () => move(rows.length - 1),
      ArrowRight: () => (row.open === false ? onPick(row) : row.open && move(at + 1)),
      ArrowLeft: () => (row.open ? onPick(row) : move(rows.findLastIndex((up, i) => i < at && up.depth < row.depth))),
      Enter: () => onPick(row),
      " ": () => onPick(row),
    };
    if (!keys[event.key]) return;
    event.preventDefault();
    keys[event.key]?.();
  }

  return (
    <div
      role="tree"
      aria-label={label}
      aria-activedescendant={rows[at] && `${id}-${at}`}
      tabIndex={0}
      onKeyDown={onKeyDown}
      className={cx("group/tree min-h-0 overflow-y-auto overscroll-contain p-1.5 outline-none", className)}
    >
      <Virtualizer ref={list} data={rows} keepMounted={rows[at] && [at]} startMargin={6}>
        {(row, i) => (
          // biome-ignore lint/a11y: the tree has the focus and the keys
          <div
            key={row.path}
            id={`${id}-${i}`}
            role="treeitem"
            aria-level={row.depth + 1}
            aria-expanded={row.open}
            aria-selected={i === selectedAt}
            title={row.path}
            onClick={() => {
              setCursor(row.path);
              onPick(row);
            }}
            style={{ paddingLeft: 6 + row.depth * 14 }}
            className={cx(
              "flex h-6.5 cursor-default select-none items-center gap-1.5 rounded-md pr-2 text-muted -outline-offset-2 outline-accent hover:bg-hover aria-selected:bg-active aria-selected:text-fg max-md:h-10",
              i === at && "group-focus-visible/tree:outline-2",
            )}
          >
            {row.open === undefined ? row.icon : <ChevronRight className={cx("text-faint", row.open && "rotate-90")} />}
            <span className="min-w-0 flex-1 truncate">{visible(row.name)}</span>
            {row.detail}
          </div>
        )}
      </Virtualizer>
    </div>
  );
}

/** Adds a member to a set, or takes it out. */
export function toggled<T>(set: ReadonlySet<T>, member: T) {
  const next = new Set(set);
  if (!next.delete(member)) next.add(member);
  return next;
}
