import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { baseName } from "../lib/format";
import { useRead } from "../live/useRead";
import { Note } from "../ui/bits";
import { Dialog } from "../ui/Dialog";
import { Age } from "../ui/time";
import { attempt } from "../ui/toast";

export function ImportDialog({ onClose }: { onClose(): void }) {
  const { data, error } = useRead("conversations", () => ok(api.GET("/conversations")));
  const [filter, setFilter] = useState("");
  const [busy, setBusy] = useState(false);
  const shown = data?.conversations.filter(({ title, cwd }) =>
    `${title} ${cwd}`.toLowerCase().includes(filter.toLowerCase()),
  );

  async function adopt({ agent, id, threadId }: Schemas["Conversation"]) {
    setBusy(true);
    const thread = threadId ?? (await attempt(ok(api.POST("/conversations/import", { body: { agent, id } }))))?.id;
    setBusy(false);
    if (!thread) return;
    onClose();
    navigate(`/t/${thread}`);
  }
  return (
    <Dialog title="Import a conversation" wide onClose={onClose}>
      <input
        aria-label="Filter"
        placeholder="Filter by title or folder"
        value={filter}
        onChange={({ target }) => setFilter(target.value)}
        className="field"
      />
      <div className="-mx-1 h-80 overflow-y-auto">
        {error && <Note>{error.message}</Note>}
        {!error && !shown?.length && (
          <p className="p-2 text-faint">{shown ? "Your agents keep no such conversation." : "Looking…"}</p>
        )}
        {shown?.slice(0, 200).map((found) => (
          <button
            key={found.agent + found.id}
            type="button"
            disabled={busy}
            onClick={() => adopt(found)}
            className="choice w-full text-left hover:bg-hover focus-visible:bg-active"
          >
            <span className="min-w-0 flex-1">
              <span className="block truncate">{found.title}</span>
              <span className="block truncate text-faint text-xs">
                {baseName(found.cwd)} · {found.agent} {found.threadId && "· imported"}
              </span>
            </span>
            <Age time={found.updatedAt} />
          </button>
        ))}
      </div>
    </Dialog>
  );
}
