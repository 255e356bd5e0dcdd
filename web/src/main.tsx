import { createRoot } from "react-dom/client";
import { Route } from "wouter";
import { api, byId, ok } from "./api/client";
import { takeKey } from "./api/key";
import { startFeed } from "./live/feed";
import { requests, threads } from "./live/threads";
import { useRead } from "./live/useRead";
import { PanelFrame } from "./shell/PanelFrame";
import { usePanel } from "./shell/panel";
import { Toasts } from "./ui/toast";
import "./styles.css";

function ThreadPage({ id }: { id: string }) {
  const read = () => ok(api.GET("/threads/{id}", byId(id)));
  const { data: thread } = useRead(id, read, (event) => event.threadId === id && !event.type.startsWith("item."));
  const [place, go] = usePanel();
  return (
    <main className="flex h-dvh bg-surface">
      <h1 className="flex-1 p-4 max-lg:hidden">{thread?.title}</h1>
      {thread && place && <PanelFrame thread={thread} place={place} go={go} />}
      <Toasts />
    </main>
  );
}

takeKey();
threads.start();
requests.start();
startFeed();
createRoot(document.getElementById("app") as HTMLElement).render(
  <Route path="/t/:id">{({ id }) => <ThreadPage key={id} id={id} />}</Route>,
);
