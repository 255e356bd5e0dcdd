import { PanelLeft } from "lucide-react";
import type { ReactNode } from "react";
import { useStored } from "../lib/stored";
import { Button } from "../ui/Button";
import { useTitle } from "./title";

export const useSidebarHidden = () => useStored("sidebarHidden", false);

export function Header({ children }: { children: ReactNode }) {
  const [hidden, setHidden] = useSidebarHidden();
  return (
    <header className="@container flex h-11 shrink-0 items-center gap-0.5 border-b pr-2 pl-4 max-md:h-13 max-md:pr-1">
      {hidden && (
        <Button
          variant="ghost"
          icon={PanelLeft}
          label="Show the sidebar"
          onClick={() => setHidden(false)}
          className="mr-1.5 -ml-2 max-md:hidden"
        />
      )}
      {children}
    </header>
  );
}

interface PageProps {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}

/** A header, and below it one column that scrolls. */
export function Page({ title, actions, children }: PageProps) {
  useTitle(title);
  return (
    <>
      <Header>
        <h1 className="flex-1 font-medium max-md:font-semibold max-md:text-lg">{title}</h1>
        <div className="max-md:mr-3">{actions}</div>
      </Header>
      <div
        tabIndex={0}
        className="min-h-0 flex-1 overflow-y-auto -outline-offset-2 md:[scrollbar-gutter:stable_both-edges]"
      >
        <div className="column relative flex min-h-full flex-col gap-8 py-8 max-md:gap-6 max-md:py-4">{children}</div>
      </div>
    </>
  );
}

interface SectionProps {
  title: string;
  count?: number;
  actions?: ReactNode;
  children: ReactNode;
}

export function Section({ title, count, actions, children }: SectionProps) {
  return (
    <section aria-label={title} className="flex flex-col gap-2">
      <div className="flex min-h-7 items-center gap-2">
        <h2 className="font-semibold">{title}</h2>
        <span className="flex-1 text-faint tabular-nums">{count}</span>
        {actions}
      </div>
      {children}
    </section>
  );
}
