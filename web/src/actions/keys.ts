import { useEffect } from "react";
import { createKeybindingsHandler } from "tinykeys";
import { capital } from "../lib/format";
import { me } from "../live/me";
import { runAction } from "./registry";

/** The actions that have a key unless the config's `keybindings` says otherwise. */
export const defaultKeys: Record<string, [keys: string, title: string]> = {
  palette: ["mod+k", "Search and commands"],
  "thread.new": ["mod+shift+o", "New thread"],
  "thread.next": ["alt+arrowdown", "Next thread"],
  "thread.previous": ["alt+arrowup", "Previous thread"],
  "thread.find": ["mod+f", "Find in thread"],
  "thread.stop": ["mod+.", "Stop"],
  "composer.focus": ["mod+i", "Write a message"],
  "request.allow": ["mod+shift+y", "Allow, accept a plan, or go to a question"],
  "request.always": ["mod+shift+l", "Always allow"],
  "request.deny": ["mod+shift+x", "Deny"],
  "panel.toggle": ["mod+\\", "Side panel"],
  "panel.changes": ["mod+shift+g", "Changes"],
  "panel.proof": ["mod+shift+m", "Proof"],
  "panel.terminal": ["mod+j", "Terminal"],
  "panel.files": ["mod+shift+e", "Files"],
  "sidebar.toggle": ["mod+b", "Sidebar"],
  "go.home": ["mod+shift+h", "Home"],
  "go.settings": ["mod+,", "Settings"],
};

const apple = /Mac|iPhone|iPad/.test(navigator.platform);
const modifiers: Record<string, string> = {
  mod: "$mod",
  ctrl: "Control",
  cmd: "Meta",
  meta: "Meta",
  alt: "Alt",
  shift: "Shift",
};
const shown: Record<string, string> = {
  ...(apple ? { mod: "⌘", cmd: "⌘", ctrl: "⌃", alt: "⌥", shift: "⇧" } : { mod: "Ctrl", shift: "⇧" }),
  arrowdown: "↓",
  arrowup: "↑",
};

const rename = (keys: string, name: (part: string) => string) => keys.toLowerCase().replace(/[^+\s]+/g, name);

/** An action's keys as the config writes them; empty if it has none. */
export const useKeys = (id: string) => me.use((value) => value?.keybindings[id] ?? defaultKeys[id]?.[0] ?? "");

export const showKeys = (keys: string) =>
  rename(keys, (part) => shown[part] ?? capital(part)).replaceAll("+", apple ? "" : " ");

/** Binds each action's keys. A key whose action is not on offer keeps its usual meaning. */
export function useKeybindings() {
  const changed = me.use((value) => value?.keybindings);
  useEffect(() => {
    const defaults = Object.entries(defaultKeys).map(([id, [keys]]) => [id, changed?.[id] === undefined ? keys : ""]);
    const bindings = [...defaults, ...Object.entries(changed ?? {})].flatMap(([id = "", keys]) => {
      if (!keys) return [];
      const handle = (event: KeyboardEvent) => {
        const within = (selector: string) => event.target instanceof Element && event.target.closest(selector);
        const plain = !event.ctrlKey && !event.metaKey && !event.altKey;
        if (within(".xterm") ? id !== "panel.terminal" : plain && within("input, textarea, select")) return;
        if (within("[role=dialog]") && id !== "palette") return;
        // A held key must not answer the request that comes next.
        if ((event.repeat && id.startsWith("request.")) || !runAction(id)) return;
        event.preventDefault();
        event.stopPropagation();
      };
      return [[rename(keys, (part) => modifiers[part] ?? part), handle]];
    });
    const listener = createKeybindingsHandler(Object.fromEntries(bindings));
    addEventListener("keydown", listener, true);
    return () => removeEventListener("keydown", listener, true);
  }, [changed]);
}
