import { useMemo, useSyncExternalStore } from "react";

const prefix = "drover.";
const listeners = new Set<() => void>();
/** What localStorage had no room for. It lasts as long as the page. */
const overflow = new Map<string, string>();

/** Calls back when a stored value changes, in this window or another. */
export function onStored(listener: () => void) {
  listeners.add(listener);
  addEventListener("storage", listener);
  return () => {
    listeners.delete(listener);
    removeEventListener("storage", listener);
  };
}

const raw = (key: string) => overflow.get(key) ?? localStorage.getItem(prefix + key);
const parse = <T>(json: string | null): T | undefined => (json === null ? undefined : JSON.parse(json));

export const getStored = <T>(key: string) => parse<T>(raw(key));

export function storedKeys(start: string) {
  const own = Object.keys(localStorage).flatMap((key) => (key.startsWith(prefix) ? key.slice(prefix.length) : []));
  return [...new Set([...own, ...overflow.keys()])].filter((key) => key.startsWith(start)).sort();
}

/** Keeps a value in this browser. Undefined removes it. */
export function setStored(key: string, value: unknown) {
  overflow.delete(key);
  try {
    if (value === undefined) localStorage.removeItem(prefix + key);
    else localStorage.setItem(prefix + key, JSON.stringify(value));
  } catch {
    overflow.set(key, JSON.stringify(value));
  }
  for (const listener of listeners) listener();
}

/** Like useState, for a value that survives a reload and is the same in every window. */
export function useStored<T>(key: string, initial: T): [T, (value: T | undefined) => void] {
  const json = useSyncExternalStore(onStored, () => raw(key));
  const value = useMemo(() => parse<T>(json), [json]);
  return [value ?? initial, (next) => setStored(key, next)];
}
