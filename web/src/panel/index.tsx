import { Tabs } from "@base-ui/react/tabs";
import { FileDiff, Folder, Lock, Maximize2, Minimize2, ShieldCheck, SquareTerminal, X } from "lucide-react";
import { useState } from "react";
import { useActions } from "../actions/registry";
import { useCanWrite } from "../live/me";
import { type PanelProps, type PanelTab, panelTabs } from "../shell/panel";
import { Button } from "../ui/Button";
import { Empty } from "../ui/bits";
import { lazily } from "../ui/lazily";
import { Operations } from "./operations/Operations";
import { Proof } from "./proof/Proof";
import "./panel.css";

const tabs = {
  changes: { title: "Changes", icon: FileDiff, View: lazily(async () => (await import("./changes/Changes")).Changes) },
  proof: { title: "Proof", icon: ShieldCheck, View: Proof },
  terminal: {
    title: "Terminal",
    icon: SquareTerminal,
    View: lazily(async () => (await import("./terminal/Terminals")).Terminals),
  },
  files: { title: "Files", icon: Folder, View: lazily(async () => (await import("./files/Files")).Files) },
};

const forReaders: readonly PanelTab[] = ["changes", "proof"];

export function Panel(props: PanelProps) {
  const { thread, place, go } = props;
  const offered = useCanWrite() ? panelTabs : forReaders;
  const { View } = tabs[place.tab];
  const [wide, setWide] = useState(false);
  const widen = {
    id: "panel.widen",
    title: wide ? "Show the thread beside the panel" : "Widen the side panel",
    icon: wide ? Minimize2 : Maximize2,
    run: () => setWide(!wide),
  };
  useActions([{ ...widen, minor: true }]);
  return (
    <Tabs.Root
      data-wide={wide || undefined}
      value={place.tab}
      onValueChange={(tab: PanelTab) => go({ tab })}
      className="@container flex min-h-0 flex-1 flex-col"
    >
      <div className="flex h-11 shrink-0 items-center gap-1 border-b px-2 max-md:h-13">
        <Tabs.List aria-label="Side panel" className="flex min-w-0 flex-1 gap-0.5">
          {offered.map((tab) => {
            const { title, icon: Icon } = tabs[tab];
            return (
              <Tabs.Tab
                key={tab}
                value={tab}
                className="flex h-7 items-center gap-1.5 rounded-md px-2.5 font-medium text-faint hover:text-fg aria-selected:bg-active aria-selected:text-fg max-md:h-10 max-md:px-3"
              >
                <Icon className="@max-md:hidden" />
                {title}
              </Tabs.Tab>
            );
          })}
        </Tabs.List>
        <Button variant="ghost" icon={widen.icon} label={widen.title} onClick={widen.run} className="max-lg:hidden" />
        <Button variant="ghost" icon={X} label="Close the side panel" onClick={() => go(undefined)} />
      </div>
      <Tabs.Panel
        value={place.tab}
        tabIndex={-1}
        className="flex min-h-0 flex-1 flex-col pb-[env(safe-area-inset-bottom)] outline-none"
      >
        {offered.includes(place.tab) ? (
          <View key={thread.id} {...props} />
        ) : (
          <Empty icon={Lock} title="This device is read-only">
            It can see a thread's changes and proof, but not its terminals or files.
          </Empty>
        )}
      </Tabs.Panel>
      <Operations thread={thread} />
    </Tabs.Root>
  );
}
