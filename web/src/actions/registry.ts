import type { LucideIcon } from "lucide-react";
import { useEffect, useId, useRef, useState } from "react";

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
const changes = new EventTarget();

/** Offers actions for as long as the component is mounted. False entries are left out. */
export function useActions(actions: Offered) {
  const id = useId();
  const latest = useRef(actions);
  useEffect(() => {
    latest.current = actions;
    changes.dispatchEvent(new Event("change"));
  });
  useEffect(() => {
    sources.set(id, latest);
    return () => void sources.delete(id);
  }, [id]);
}

/** The actions on offer now, those of the newest component first. */
export const currentActions = () =>
  [...sources.values()].reverse().flatMap((source) => source.current.filter((action) => !!action));

/** Keeps up with currentActions, since what a thread allows can change while the palette is open. */
export function useCurrentActions() {
  const [actions, setActions] = useState(currentActions);
  useEffect(() => {
    const update = () => setActions(currentActions());
    changes.addEventListener("change", update);
    update();
    return () => changes.removeEventListener("change", update);
  }, []);
  return actions;
}

export function runAction(id: string) {
  const action = currentActions().find((offered) => offered.id === id);
  action?.run();
  return action !== undefined;
}
