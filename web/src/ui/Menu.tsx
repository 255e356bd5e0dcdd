import type { LucideIcon } from "lucide-react";
import { type ComponentProps, cloneElement, type ReactElement, useState } from "react";
import { toast } from "./toast";

export interface MenuEntry {
  label: string;
  hint?: string;
  icon?: LucideIcon;
  /** Set, to true or false, on one of several choices. */
  checked?: boolean;
  /** It is ticked by itself, and leaves the menu open. */
  toggle?: boolean;
  /** It leaves the menu open. */
  stay?: boolean;
  danger?: boolean;
  disabled?: boolean;
  run(): void;
}

/** A string is a heading, "-" is a rule, and false is left out. */
export type MenuLine = MenuEntry | string | false | undefined;

export interface MenuProps {
  trigger: ReactElement<ComponentProps<"button">>;
  lines: MenuLine[];
  align?: "start" | "end";
}

export const loadMenu = () => import("./OpenMenu");

const patienceMs = 5000;

/** A browser does not ask again for code that a bad link has lost, so only a reload helps. */
const offerReload = () =>
  toast("The menu has not loaded.", { failed: true, action: { label: "Reload", run: () => location.reload() } });

/** Until it is first opened, a menu is only its button: the library behind it is a quarter of the app's script. */
export function Menu(props: MenuProps) {
  const [loaded, setLoaded] = useState<Awaited<ReturnType<typeof loadMenu>>>();
  if (loaded) return <loaded.OpenMenu {...props} />;
  return cloneElement(props.trigger, {
    "aria-haspopup": "menu",
    onClick: async () => {
      const timer = setTimeout(offerReload, patienceMs);
      await loadMenu().then(setLoaded, offerReload);
      clearTimeout(timer);
    },
  });
}
