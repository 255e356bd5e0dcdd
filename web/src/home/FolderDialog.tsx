import { CornerLeftUp, Folder, FolderGit2, type LucideIcon } from "lucide-react";
import { useState } from "react";
import { api, ok } from "../api/client";
import { useRead } from "../live/useRead";
import { Button } from "../ui/Button";
import { Note } from "../ui/bits";
import { Dialog } from "../ui/Dialog";
import { attempt } from "../ui/toast";

const list = (path: string) => ok(api.GET("/folders", { params: { query: { path } } }));

/** Picks a folder of the machine that Drover runs on, which a browser's own dialog cannot. */
export function FolderDialog({ onChoose, onClose }: { onChoose(path: string): void; onClose(): void }) {
  const [typed, setTyped] = useState("~/");
  const cut = typed.lastIndexOf("/") + 1;
  const [dir, start] = [typed.slice(0, cut) || "~/", typed.slice(cut).toLowerCase()];
  const { data: folder, error } = useRead(dir, () => list(dir));
  const entries = folder?.entries.filter(
    ({ name }) => name.toLowerCase().startsWith(start) && (start || name[0] !== "."),
  );

  async function choose() {
    const found = await attempt(list(typed));
    if (!found) return;
    onChoose(found.path);
    onClose();
  }
  const line = (name: string, Icon: LucideIcon, path: string) => (
    <button
      key={name}
      type="button"
      onClick={() => setTyped(path.endsWith("/") ? path : `${path}/`)}
      className="choice w-full hover:bg-hover focus-visible:bg-active"
    >
      <Icon className={Icon === FolderGit2 ? "text-accent" : "text-faint"} />
      <span className="truncate">{name}</span>
    </button>
  );
  return (
    <Dialog
      title="Open a folder"
      onClose={onClose}
      onSubmit={choose}
      footer={
        <Button variant="primary" type="submit">
          Open
        </Button>
      }
    >
      <input
        aria-label="Path"
        autoCapitalize="off"
        spellCheck={false}
        value={typed}
        onChange={({ target }) => setTyped(target.value)}
        className="field"
      />
      <div className="-mx-1 h-64 overflow-y-auto">
        {error && <Note>{error.message}</Note>}
        {folder?.parent && !start && line("Up", CornerLeftUp, folder.parent)}
        {entries?.slice(0, 300).map(({ name, git }) => line(name, git ? FolderGit2 : Folder, dir + name))}
      </div>
    </Dialog>
  );
}
