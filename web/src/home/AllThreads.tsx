import { Archive, ArchiveRestore, Library } from "lucide-react";
import { useState } from "react";
import { api, ok } from "../api/client";
import type { LogEvent } from "../api/types";
import { useCanWrite } from "../live/me";
import { useRead } from "../live/useRead";
import { Page } from "../shell/Header";
import { archive, unarchive } from "../thread/commands";
import { isSettled } from "../thread/standing";
import { Button } from "../ui/Button";
import { Empty, Note, Segments } from "../ui/bits";
import { Rows, ThreadRow } from "./ThreadRow";

const shelves = [
  ["active", "Active"],
  ["archived", "Archived"],
] as const;

const changesList = ({ type }: LogEvent) =>
  ["thread.created", "thread.updated", "thread.status", "thread.seen", "thread.deleted"].includes(type);

export function AllThreads() {
  const [shelf, setShelf] = useState<"active" | "archived">("active");
  // Where each page that was gone through begins.
  const [starts, setStarts] = useState<number[]>([]);
  const canWrite = useCanWrite();
  const archived = shelf === "archived";
  const query = { archived, before: starts.at(-1), limit: 100 };
  const { data, error } = useRead(
    JSON.stringify(query),
    () => ok(api.GET("/threads", { params: { query } })),
    changesList,
  );
  const choose = (to: typeof shelf) => {
    setShelf(to);
    setStarts([]);
  };
  return (
    <Page title="All threads" actions={<Segments label="Show" value={shelf} options={shelves} onChange={choose} />}>
      {error && <Note>{error.message}</Note>}
      {data?.threads.length === 0 && (
        <Empty icon={archived ? Archive : Library} title={archived ? "Nothing is archived" : "No threads yet"} />
      )}
      {!!data?.threads.length && (
        <Rows>
          {data.threads.map((thread) => (
            <ThreadRow
              key={thread.id}
              thread={thread}
              action={
                canWrite && (
                  <Button
                    variant="ghost"
                    icon={archived ? ArchiveRestore : Archive}
                    label={`${archived ? "Unarchive" : "Archive"} ${thread.title}`}
                    disabled={!isSettled(thread)}
                    onClick={() => (archived ? unarchive : archive)(thread.id)}
                  />
                )
              }
            />
          ))}
        </Rows>
      )}
      <div className="flex justify-center gap-2">
        {starts.length > 0 && <Button onClick={() => setStarts(starts.slice(0, -1))}>Newer</Button>}
        {data?.next && <Button onClick={() => setStarts([...starts, Number(data.next)])}>Older</Button>}
      </div>
    </Page>
  );
}
