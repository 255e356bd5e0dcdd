import { create } from "zustand";
import { api, ok } from "../api/client";
import type { Agent, Schemas } from "../api/types";
import { getStored, setStored } from "../lib/stored";
import { follow } from "./feed";
import { coalesced } from "./useRead";

/**
 * Something that no event announces. It is read at the start and whenever the window gets the focus,
 * and the last reading is kept in the browser, so that the first frame is complete.
 */
function remembered<T>(key: string, read: () => Promise<T>) {
  const use = create<T | undefined>(() => getStored<T>(key));
  const load = coalesced(async () => {
    const value = await read().catch(() => undefined);
    if (value === undefined) return;
    use.setState(value, true);
    setStored(key, value);
  });
  function start() {
    addEventListener("focus", load);
    follow({ events() {}, reset: load });
  }
  return { use, load, start };
}

export const me = remembered<Schemas["Me"]>("me", () => ok(api.GET("/me")));

export const agents = remembered<Agent[]>("agents", async () => (await ok(api.GET("/agents"))).agents);

/** False on a device that may only look. */
export const useCanWrite = () => me.use((value) => value?.access !== "read");
