import { CloudOff, SearchX } from "lucide-react";
import { useEffect, useState } from "react";
import { Link, Redirect } from "wouter";
import { api, byId, ok } from "../api/client";
import type { LogEvent, Thread } from "../api/types";
import { cx } from "../lib/cx";
import { useVisible } from "../lib/media";
import { useConnection } from "../live/feed";
import { useCanWrite } from "../live/me";
import { threads } from "../live/threads";
import { useRead } from "../live/useRead";
import { PanelFrame } from "../shell/PanelFrame";
import { usePanel } from "../shell/panel";
import { useTitle } from "../shell/title";
import { isItemEvent } from "../timeline/items";
import { timelineOf } from "../timeline/store";
import { Timeline } from "../timeline/Timeline";
import { Empty } from "../ui/bits";
import { edit } from "./commands";
import { Dock } from "./Dock";
import { titleOf } from "./standing";
import { ThreadHeader } from "./ThreadHeader";

/** A thread also shows the requests and the spending of those below it. */
function concerns(id: string, event: LogEvent) {
  if (isItemEvent(event)) return false;
  const all = threads.use.getState().value;
  let from: string | null | undefined = event.threadId;
  while (from && from !== id) from = all?.get(from)?.parentId;
  return from === id;
}

/** Clears the unread mark once the thread is really in view. */
function useSeen(thread: Thread | undefined) {
  const looking = useVisible();
  const live = useConnection() === "live";
  const due = useCanWrite() && looking && live && thread?.unread && thread.id;
  useEffect(() => {
    if (due) edit(due, { seen: true }).catch(() => {}); // the mark stays, which says enough
  }, [due]);
}

export function ThreadPage({ id }: { id: string }) {
  const [store] = useState(() => timelineOf(id));
  const read = useRead(
    id,
    () => ok(api.GET("/threads/{id}", byId(id))),
    (event) => concerns(id, event),
  );
  const { value: items } = store.useItems();
  const [place, go] = usePanel();
  const offline = useConnection() === "offline";
  const thread = read.data ?? (read.error?.passing === false ? undefined : store.thread);
  useEffect(() => {
    store.thread = thread;
  });
  useTitle(thread && titleOf(thread));
  useSeen(read.data);

  if (!thread) {
    const away = offline || read.error?.passing;
    return (
      (away || read.error) && (
        <Empty icon={away ? CloudOff : SearchX} title={away ? "Waiting for Drover" : "This thread cannot be shown"}>
          {away ? "The thread will appear when the connection is back." : read.error?.message}
          <Link href="/" className="text-accent underline">
            Go home
          </Link>
        </Empty>
      )
    );
  }
  // The address had only a prefix of the id, which no event has.
  if (thread.id !== id) return <Redirect replace to={`/t/${thread.id}${location.search}`} />;
  return (
    <div className="flex min-h-0 flex-1">
      <div className={cx("flex min-w-0 flex-1 flex-col", place && "max-lg:hidden")}>
        <ThreadHeader thread={thread} />
        {items ? <Timeline thread={thread} items={items} store={store} /> : <div className="flex-1" />}
        <Dock thread={thread} />
      </div>
      {place && <PanelFrame thread={thread} place={place} go={go} />}
    </div>
  );
}
