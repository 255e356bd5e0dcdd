import {
  ChevronRight,
  FileText,
  MoveRight,
  SquareArrowRight,
  SquareDot,
  SquareMinus,
  SquarePlus,
  UnfoldVertical,
} from "lucide-react";
import { useEffect } from "react";
import { cx } from "../../lib/cx";
import { count, visible } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Badge, Spinner } from "../../ui/bits";
import { Counts, Path } from "../parts";
import type { Hunk } from "./patch";
import { allLines } from "./rows";
import type { DiffFile } from "./useDiff";

export const statusIcons = {
  added: <SquarePlus role="img" aria-label="Added" className="text-ok" />,
  modified: <SquareDot role="img" aria-label="Modified" className="text-faint" />,
  deleted: <SquareMinus role="img" aria-label="Deleted" className="text-bad" />,
  renamed: <SquareArrowRight role="img" aria-label="Renamed" className="text-faint" />,
};

interface HeaderProps {
  file: DiffFile;
  open: boolean;
  viewed: boolean;
  onFold(): void;
  onViewed(): void;
  /** Shows the file as it is now. */
  onRead?(): void;
}

export function FileHeader({ file, open, viewed, onFold, onViewed, onRead }: HeaderProps) {
  const { path, from, status } = file;
  return (
    <div className="flex h-9 items-center gap-2 border-b bg-sunken pr-1 font-sans text-sm max-md:h-11">
      <button
        type="button"
        aria-expanded={open}
        onClick={onFold}
        className="flex h-full min-w-0 flex-1 items-center gap-2 pl-3"
      >
        <ChevronRight className={cx("-mr-0.5 text-faint", open && "rotate-90")} />
        {from && (
          <>
            <span className="shrink-[9] truncate text-faint @max-lg:hidden">{visible(from)}</span>
            <MoveRight className="size-3.5 text-faint @max-lg:hidden" />
          </>
        )}
        <Path path={path} />
        {status !== "modified" && (
          <Badge title={from && `From ${from}`}>
            {{ added: "New", deleted: "Deleted", renamed: "Renamed" }[status]}
          </Badge>
        )}
        <Counts {...file} />
      </button>
      {onRead && status !== "deleted" && (
        <Button
          variant="ghost"
          icon={FileText}
          label={`Read ${path}`}
          onClick={onRead}
          className="-mr-2 @max-md:hidden"
        />
      )}
      <label className="flex h-full shrink-0 select-none items-center gap-1.5 px-2 text-muted text-xs max-md:px-3">
        <input
          type="checkbox"
          aria-label={`Viewed ${path}`}
          checked={viewed}
          disabled={!file.patch}
          onChange={onViewed}
          className="size-3.5 max-md:size-4.5"
        />
        Viewed
      </label>
    </div>
  );
}

export const HunkHeader = ({ hunk, onOpen }: { hunk: Hunk; onOpen?(): void }) => (
  <button
    type="button"
    disabled={!onOpen}
    onClick={onOpen}
    className="flex h-7 w-full select-none items-center gap-2 bg-hover px-3 text-faint enabled:hover:bg-active enabled:hover:text-fg max-md:h-10"
  >
    {onOpen && <UnfoldVertical className="mx-px size-3.5" />}
    <span className="mr-1 shrink-0 font-sans">{count(hunk.skipped, "unchanged line")}</span>
    <span className="truncate pt-px">{visible(hunk.heading)}</span>
  </button>
);

const note = "flex min-h-14 flex-wrap items-center justify-center gap-3 border-b p-3 font-sans text-faint text-sm";

/** Stands in for a patch, and has it read once it comes into view. */
export function Unread({ file, want }: { file: DiffFile; want(path: string): void }) {
  useEffect(() => want(file.path), [file.path, want]);
  return (
    <div className={note} style={{ height: Math.min(600, 20 * (file.added + file.removed)) }}>
      <Spinner />
    </div>
  );
}

export function More({ file, onMore }: { file: DiffFile; onMore(): void }) {
  const left = file.added + file.removed - allLines(file).filter(({ sign }) => sign !== " ").length;
  return (
    <div className={note}>
      {left > 0 ? `${left.toLocaleString("en")} changed ${left === 1 ? "line is" : "lines are"} not shown yet.` : null}
      <Button className="text-fg" onClick={onMore}>
        Show more
      </Button>
    </div>
  );
}

function describe({ binary, from, status, patch }: DiffFile) {
  if (binary) return "A binary file, which has no lines to show.";
  if (from) return `Renamed from ${visible(from)}, with the same content.`;
  if (patch?.modes) return `Its mode changed from ${patch.modes[0]} to ${patch.modes[1]}.`;
  return status === "modified" ? "No line has changed." : "An empty file.";
}

export const Textless = ({ file }: { file: DiffFile }) => (
  <p className={cx(note, "text-center wrap-anywhere")}>{describe(file)}</p>
);
