import { useSearchParams } from "wouter";
import type { Thread } from "../api/types";

export const panelTabs = ["changes", "proof", "terminal", "files"] as const;

export type PanelTab = (typeof panelTabs)[number];

/** What the side panel shows. It is kept in the address: /t/ID?panel=changes&run=2&path=a.go */
export interface PanelPlace {
  tab: PanelTab;
  /** Only this run's changes. */
  run?: number;
  /** A file to go to, from the top of the workspace. */
  path?: string;
}

export interface PanelProps {
  /** Always up to date. */
  thread: Thread;
  place: PanelPlace;
  /** Goes elsewhere in the panel; undefined closes it. */
  go(place: PanelPlace | undefined): void;
}

export function usePanel(): [PanelPlace | undefined, PanelProps["go"]] {
  const [params, setParams] = useSearchParams();
  const tab = panelTabs.find((name) => name === params.get("panel"));
  const place = tab && { tab, run: Number(params.get("run")) || undefined, path: params.get("path") ?? undefined };
  const go: PanelProps["go"] = (to) => {
    const given = Object.entries({ panel: to?.tab, run: to?.run, path: to?.path }).filter(([, value]) => value);
    // Opening it is a step of the history, so that a phone's back gesture closes it.
    setParams(Object.fromEntries(given.map(([name, value]) => [name, String(value)])), { replace: !!tab });
  };
  return [place, go];
}
