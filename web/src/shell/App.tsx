import { CloudOff, Import, KeyRound, PanelLeft, SquarePen, SunMoon } from "lucide-react";
import { useEffect, useState } from "react";
import { Redirect, Route, Switch, useLocation, useRoute } from "wouter";
import { useKeybindings } from "../actions/keys";
import { runAction, useActions } from "../actions/registry";
import { Home, NewPage } from "../home/Home";
import { cx } from "../lib/cx";
import { usePhone } from "../lib/media";
import { useConnection } from "../live/feed";
import { useCanWrite } from "../live/me";
import { threads } from "../live/threads";
import { ThreadPage } from "../thread/ThreadPage";
import { TextQuestion } from "../ui/askText";
import { Empty } from "../ui/bits";
import { Boundary, lazily } from "../ui/lazily";
import { loadMenu } from "../ui/Menu";
import { Toasts } from "../ui/toast";
import { useSidebarHidden } from "./Header";
import { Browse, Sidebar, TabBar } from "./Navigation";
import { pages } from "./pages";
import { usePanel } from "./panel";
import { themes, useTheme } from "./theme";
import { flatten, projectTree } from "./tree";

const Palette = lazily(async () => (await import("../palette/Palette")).Palette);
const Usage = lazily(async () => (await import("../usage/Usage")).Usage);
const Schedules = lazily(async () => (await import("../schedules/Schedules")).Schedules);
const Settings = lazily(async () => (await import("../settings/Settings")).Settings);
const ImportDialog = lazily(async () => (await import("../home/ImportDialog")).ImportDialog);
const AllThreads = lazily(async () => (await import("../home/AllThreads")).AllThreads);

function SignedOut() {
  const command = (text: string) => <code className="rounded bg-active px-1 text-fg text-xs">{text}</code>;
  return (
    <main className="flex h-dvh bg-surface">
      <Empty icon={KeyRound} title="This browser is not signed in">
        <p>
          On the machine where Drover runs, {command("drover open")} signs its browser in, and {command("drover pair")}{" "}
          shows a code for another device.
        </p>
      </Empty>
    </main>
  );
}

/** The actions that every page has. */
function Commands() {
  const [location, navigate] = useLocation();
  const [searching, setSearching] = useState(false);
  const [importing, setImporting] = useState(false);
  const [hidden, setHidden] = useSidebarHidden();
  const [, setTheme] = useTheme();
  const phone = usePhone();
  const canWrite = useCanWrite();
  useKeybindings();
  useEffect(() => {
    // At the first sign of a hand: early enough that neither waits for its code, and never ahead of the first page.
    for (const type of ["pointermove", "pointerdown", "keydown"]) {
      addEventListener(type, () => loadMenu().then(Palette.preload, console.warn), { once: true });
    }
  }, []);

  function step(by: number) {
    const all = projectTree(threads.use.getState().value ?? new Map()).flatMap(({ roots }) => roots.flatMap(flatten));
    const at = all.findIndex(({ id }) => location === `/t/${id}`);
    const next = all.at((Math.max(at, by < 0 ? 0 : -1) + by) % all.length);
    if (next) navigate(`/t/${next.id}`);
  }
  function start() {
    if (!phone && location === "/") runAction("composer.focus");
    else navigate(phone ? "/new" : "/");
  }
  useActions([
    canWrite && { id: "thread.new", title: "New thread", icon: SquarePen, run: start },
    ...pages.map(({ id, href, title, icon }) => ({
      id: `go.${id}`,
      title: `Go to ${title}`,
      icon,
      run: () => navigate(href),
    })),
    canWrite && { id: "import", title: "Import a conversation", icon: Import, run: () => setImporting(true) },
    { id: "thread.next", title: "Next thread", minor: true, run: () => step(1) },
    { id: "thread.previous", title: "Previous thread", minor: true, run: () => step(-1) },
    !phone && {
      id: "sidebar.toggle",
      title: "Show or hide the sidebar",
      icon: PanelLeft,
      minor: true,
      run: () => setHidden(!hidden),
    },
    ...themes.map(([id, name]) => ({
      id: `theme.${id}`,
      title: `Theme: ${name}`,
      icon: SunMoon,
      minor: true,
      run: () => setTheme(id),
    })),
    { id: "palette", title: "Search and commands", run: () => setSearching(!searching) },
  ]);
  if (importing) return <ImportDialog onClose={() => setImporting(false)} />;
  return searching && <Palette onClose={() => setSearching(false)} />;
}

export function App() {
  const connection = useConnection();
  const [location] = useLocation();
  const [inThread] = useRoute("/t/:id");
  const [place] = usePanel();
  const [hidden] = useSidebarHidden();
  const phone = usePhone();
  if (connection === "signedOut") return <SignedOut />;
  return (
    <div className="flex h-dvh max-md:flex-col">
      <Commands />
      {!phone && !hidden && <Sidebar />}
      <main
        className={cx(
          "relative flex min-h-0 min-w-0 flex-1 flex-col overflow-hidden bg-surface md:m-2 md:rounded-xl md:border md:shadow-card",
          !hidden && "md:ml-0",
        )}
      >
        <Boundary key={location}>
          <Switch>
            <Route path="/">{() => <Home />}</Route>
            <Route path="/t/:id">{({ id }) => <ThreadPage id={id} />}</Route>
            <Route path="/threads">{() => <AllThreads />}</Route>
            <Route path="/schedules/:id?">{({ id }) => <Schedules id={id} />}</Route>
            <Route path="/usage">{() => <Usage />}</Route>
            <Route path="/settings">{() => <Settings />}</Route>
            {phone && <Route path="/new">{() => <NewPage />}</Route>}
            {phone && <Route path="/browse">{() => <Browse />}</Route>}
            <Redirect replace to="/" />
          </Switch>
        </Boundary>
        <div
          role="status"
          className="pointer-events-none absolute inset-x-0 top-13 z-30 flex justify-center max-md:top-15"
        >
          {connection === "offline" && (
            <span className="flex h-7 items-center gap-2 rounded-full border border-warn/30 bg-warn-soft px-3 font-medium text-warn text-xs shadow-float">
              <CloudOff className="size-3.5" />
              Offline. Reconnecting…
            </span>
          )}
        </div>
      </main>
      {phone && !inThread && location !== "/new" && <TabBar />}
      <TextQuestion />
      <Toasts low={inThread && !!place} />
    </div>
  );
}
