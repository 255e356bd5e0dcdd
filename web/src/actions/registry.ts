import type { LucideIcon } from "lucide-react";
import { useEffect, useId, useRef } from "react";

/** Something that the palette lists, and that a key can be bound to. */
export interface Action {
  /** Its name in the config's keybindings, such as "thread.stop". */
  id: string;
  title: string;
  icon?: LucideIcon;
  /** The palette lists it only once something is typed. */
  minor?: boolean;
  run(): void;
}

type Offered = (Action | false | undefined)[];

const sources = new Map<string, { current: Offered }>();

/** Offers actions for as long as the component is mounted. False entries are left out. */
export function useActions(actions: Offered) {
  const id = useId();
  const latest = useRef(actions);
  useEffect(() => {
    latest.current = actions;
  });
  useEffect(() => {
    sources.set(id, latest);
    return () => void sources.delete(id);
  }, [id]);
}

/** The actions on offer now, those of the newest component first. */
export const currentActions = () =>
  [...sources.values()].reverse().flatMap((source) => source.current.filter((action) => !!action));

export function runAction(id: string) {
  const action = currentActions().find((offered) => offered.id === id);
  action?.run();
  return action !== undefined;
}
