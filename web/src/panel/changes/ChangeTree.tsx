import { Check } from "lucide-react";
import { type CSSProperties, useMemo, useState } from "react";
import { Counts } from "../parts";
import { Tree, type TreeRow, toggled } from "../Tree";
import { statusIcons } from "./FileRows";
import type { DiffFile } from "./useDiff";

/** The rows below a folder, in git's order. A folder that holds only another shares its row. */
function treeRows(files: DiffFile[], closed: ReadonlySet<string>, viewed: ReadonlySet<string>, top = "", depth = 0) {
  const rows: TreeRow[] = [];
  for (let i = 0; i < files.length; ) {
    const file = files[i] as DiffFile;
    const below = (folder: string) => file.path.slice(0, file.path.indexOf("/", folder.length) + 1);
    let path = below(top);
    if (!path) {
      const detail = viewed.has(file.path) ? (
        <Check role="img" aria-label="Viewed" className="text-faint" />
      ) : (
        <Counts {...file} />
      );
      rows.push({ path: file.path, name: file.path.slice(top.length), depth, icon: statusIcons[file.status], detail });
      i++;
      continue;
    }
    const start = i;
    while (files[i]?.path.startsWith(path)) i++;
    const inside = files.slice(start, i);
    while (below(path) && inside.every((each) => each.path.startsWith(below(path)))) path = below(path);
    rows.push({ path, name: path.slice(top.length, -1), depth, open: !closed.has(path) });
    if (!closed.has(path)) for (const row of treeRows(inside, closed, viewed, path, depth + 1)) rows.push(row);
  }
  return rows;
}

interface Props {
  files: DiffFile[];
  viewed: ReadonlySet<string>;
  current?: string;
  onPick(path: string): void;
  /** Its height can be set from --rows. */
  className: string;
}

export function ChangeTree({ files, viewed, current, onPick, className }: Props) {
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());
  const rows = useMemo(() => treeRows(files, closed, viewed), [files, closed, viewed]);
  return (
    <div className="contents" style={{ "--rows": rows.length } as CSSProperties}>
      <Tree
        label="Changed files"
        rows={rows}
        selected={current}
        onPick={({ path, open }) => (open === undefined ? onPick(path) : setClosed(toggled(closed, path)))}
        className={className}
      />
    </div>
  );
}
