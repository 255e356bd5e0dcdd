import { File, FileSymlink, Files as FilesIcon, Search } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { useActions } from "../../actions/registry";
import { api, ok } from "../../api/client";
import type { Schemas, Thread } from "../../api/types";
import { cx } from "../../lib/cx";
import { useRead } from "../../live/useRead";
import type { PanelProps } from "../../shell/panel";
import { Empty } from "../../ui/bits";
import { Bar, changesFiles, Pending, useOnFocus } from "../parts";
import { Tree, type TreeRow, toggled } from "../Tree";
import { FileView } from "./FileView";

/** What each open folder holds, or why it could not be read. */
type Folders = Map<string, Schemas["Folder"] | Error>;

const foldersOf = (path = "") => [...path.matchAll(/\//g)].map(({ index }) => path.slice(0, index));

async function readFolders(id: string, open: ReadonlySet<string>): Promise<Folders> {
  const read = (path: string) => ok(api.GET("/threads/{id}/files", { params: { path: { id }, query: { path } } }));
  const entry = async (path: string) =>
    [path, await (path ? read(path).catch((error: Error) => error) : read(path))] as const;
  return new Map(await Promise.all(["", ...open].map(entry)));
}

function treeRows(folders: Folders, open: ReadonlySet<string>, top = "", depth = 0): TreeRow[] {
  const folder = folders.get(top);
  if (!folder || folder instanceof Error) return [];
  return folder.entries.flatMap(({ name, folder: isFolder, link }) => {
    const path = top ? `${top}/${name}` : name;
    const Icon = link ? FileSymlink : File;
    if (!isFolder) return { path, name, depth, icon: <Icon className="text-faint" /> };
    const inside = folders.get(path);
    const detail = inside instanceof Error && (
      <span title={inside.message} className="text-bad text-xs">
        Cannot be read
      </span>
    );
    const row = { path, name, depth, open: open.has(path), detail };
    return row.open ? [row, ...treeRows(folders, open, path, depth + 1)] : row;
  });
}

/** The files whose paths match, from the top of the workspace. The hub searches from where the agent runs. */
async function find(thread: Thread, q: string): Promise<TreeRow[]> {
  const { paths } = await ok(api.GET("/paths", { params: { query: { q, thread: thread.id, limit: 100 } } }));
  const top = `${thread.worktree ?? thread.project}/`;
  const below = thread.cwd.startsWith(top) ? `${thread.cwd.slice(top.length)}/` : "";
  const icon = <File className="text-faint" />;
  return paths
    .filter((path) => !path.endsWith("/"))
    .map((path) => ({ path: below + path, name: path, depth: 0, icon }));
}

export function Files({ thread, place: { path }, go }: PanelProps) {
  const { id } = thread;
  const [open, setOpen] = useState<ReadonlySet<string>>(() => new Set(foldersOf(path)));
  const [query, setQuery] = useState("");
  const [last, setLast] = useState(path);
  const browser = useRef<HTMLDivElement>(null);
  const folders = useRead(id, () => readFolders(id, open), changesFiles(id));
  const found = useRead(query ? id : null, async () => ({ query, rows: await find(thread, query) }));
  useOnFocus(folders.reload);
  // These keep their keys, so that what is on show stays until the next answer is there.
  useEffect(folders.reload, [open]);
  useEffect(found.reload, [query]);
  useEffect(() => {
    if (!path) return;
    setLast(path);
    setOpen((before) =>
      foldersOf(path).every((up) => before.has(up)) ? before : new Set([...before, ...foldersOf(path)]),
    );
  }, [path]);

  /** In a narrow panel the file has taken the tree's place. */
  function back(focus: string) {
    go({ tab: "files" });
    requestAnimationFrame(() => browser.current?.querySelector<HTMLElement>(focus)?.focus());
  }
  useActions([{ id: "files.find", title: "Find a file", icon: Search, run: () => back("input") }]);

  const read = query ? found : folders;
  const rows = query ? found.data?.rows : folders.data && treeRows(folders.data, open);
  const cut = [...(folders.data?.values() ?? [])].some((folder) => !(folder instanceof Error) && folder.truncated);
  const pick = (row: TreeRow) =>
    row.open === undefined ? go({ tab: "files", path: row.path }) : setOpen(toggled(open, row.path));
  return (
    <div className="flex min-h-0 flex-1">
      <div
        ref={browser}
        className={cx(
          "flex min-w-0 flex-col @max-3xl:flex-1 @3xl:w-60 @3xl:shrink-0 @3xl:border-r",
          path && "@max-3xl:hidden",
        )}
      >
        <Bar>
          <Search className="ml-1 text-faint" />
          <input
            type="search"
            aria-label="Find a file"
            placeholder="Find a file"
            autoCapitalize="off"
            spellCheck={false}
            value={query}
            onChange={(event) => setQuery(event.target.value)}
            onKeyDown={({ key }) => {
              if (key === "Enter" && found.data?.query === query && rows?.[0]) pick(rows[0]);
              if (key === "ArrowDown") browser.current?.querySelector<HTMLElement>("[role=tree]")?.focus();
            }}
            className="h-full min-w-0 flex-1 px-0.5 outline-none max-md:text-lg"
          />
        </Bar>
        {!rows ? (
          <Pending read={read} what="files" />
        ) : rows.length === 0 ? (
          <p className="p-4 text-center text-faint">{query ? "No file matches." : "This folder is empty."}</p>
        ) : (
          <Tree label="Files" rows={rows} selected={path ?? last} onPick={pick} className="flex-1" />
        )}
        {cut && !query && (
          <p className="border-t px-3 py-2 text-faint text-xs">A folder shows 5,000 entries at most.</p>
        )}
      </div>
      {path ? (
        <FileView threadId={id} path={path} onBack={() => back("[role=tree]")} />
      ) : (
        <div className="flex flex-1 @max-3xl:hidden">
          <Empty icon={FilesIcon} title="Pick a file to read" />
        </div>
      )}
    </div>
  );
}
