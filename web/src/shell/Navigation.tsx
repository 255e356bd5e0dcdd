import { House, type LucideIcon, MessagesSquare, PanelLeft, Plus, Search, Settings, SquarePen } from "lucide-react";
import { Link, useLocation } from "wouter";
import { KeyHint } from "../actions/KeyHint";
import { runAction } from "../actions/registry";
import { useCanWrite } from "../live/me";
import { Button } from "../ui/Button";
import { Page } from "./Header";
import { ProjectList } from "./ProjectList";
import { pages } from "./pages";
import { useNeeds } from "./title";

function Needs({ className = "" }: { className?: string }) {
  const needs = useNeeds();
  return (
    needs > 0 && (
      <span
        className={`min-w-4.5 rounded-full bg-accent-fill px-1 text-center font-medium text-[11px] text-on-accent tabular-nums leading-4.5 ${className}`}
      >
        {needs}
      </span>
    )
  );
}

function PageLinks({ where }: { where(id: string): boolean }) {
  const [location] = useLocation();
  return pages
    .filter(({ id }) => where(id))
    .map(({ id, href, title, icon: Icon }) => (
      <Link key={id} href={href} aria-current={location === href && "page"} className="nav-line font-medium">
        <Icon className="text-faint" />
        <span className="flex-1">{title}</span>
        {id === "home" && <Needs />}
      </Link>
    ));
}

export function Sidebar() {
  const canWrite = useCanWrite();
  return (
    <nav aria-label="Main" className="flex w-64 shrink-0 flex-col py-2">
      <div className="mt-px flex h-11 shrink-0 items-center gap-2 pr-2 pl-3.5">
        <img src="/icon.svg" alt="" className="size-5" />
        <span className="flex-1 font-semibold text-base tracking-tight">Drover</span>
        <Button
          variant="ghost"
          icon={PanelLeft}
          label="Hide the sidebar"
          onClick={() => runAction("sidebar.toggle")}
          className="text-faint!"
        />
      </div>
      <div className="px-2 pb-1">
        {canWrite && (
          <button type="button" onClick={() => runAction("thread.new")} className="nav-line w-full font-medium">
            <SquarePen className="text-faint" />
            New thread
          </button>
        )}
        <button type="button" onClick={() => runAction("palette")} className="nav-line w-full font-medium">
          <Search className="text-faint" />
          <span className="flex-1 text-left">Search</span>
          <KeyHint action="palette" />
        </button>
        <PageLinks where={(id) => id !== "settings"} />
      </div>
      <div className="min-h-0 flex-1 overflow-y-auto px-2 pb-2">
        <ProjectList />
      </div>
      <div className="px-2 pt-1">
        <PageLinks where={(id) => id === "settings"} />
      </div>
    </nav>
  );
}

/** On a phone, what the sidebar holds is a page. */
export function Browse() {
  return (
    <Page title="Threads">
      <div className="-mx-2 -mt-2">
        <PageLinks where={(id) => id !== "home" && id !== "settings"} />
        <ProjectList />
      </div>
    </Page>
  );
}

const tab =
  "relative flex h-13 flex-1 flex-col items-center justify-center gap-0.5 text-[11px] text-faint leading-3.5 aria-[current=page]:text-accent";

export function TabBar() {
  const [location] = useLocation();
  const canWrite = useCanWrite();
  const link = (href: string, title: string, Icon: LucideIcon) => (
    <Link href={href} aria-current={location === href && "page"} className={tab}>
      <Icon className="size-5" />
      {title}
      {href === "/" && <Needs className="absolute top-1 left-1/2 ml-1" />}
    </Link>
  );
  return (
    <nav aria-label="Main" className="flex shrink-0 border-t bg-surface pb-[env(safe-area-inset-bottom)]">
      {link("/", "Home", House)}
      {link("/browse", "Threads", MessagesSquare)}
      {canWrite && (
        <Link href="/new" aria-label="New thread" className={tab}>
          <span className="grid h-9 w-12 place-items-center rounded-xl bg-accent-fill text-on-accent">
            <Plus className="size-5" />
          </span>
        </Link>
      )}
      <button type="button" onClick={() => runAction("palette")} className={tab}>
        <Search className="size-5" />
        Search
      </button>
      {link("/settings", "Settings", Settings)}
    </nav>
  );
}
