import { useEffect } from "react";
import { requests, threads } from "../live/threads";
import { needsLook } from "../thread/standing";

/** How many things wait for a person. */
export function useNeeds() {
  const asked = requests.use((state) => state.value?.length ?? 0);
  return asked + threads.use((state) => [...(state.value?.values() ?? [])].filter(needsLook).length);
}

/** Names the window, and puts the number of things that wait in its title and on the app's icon. */
export function useTitle(page: string | undefined) {
  const needs = useNeeds();
  useEffect(() => {
    document.title = `${needs > 0 ? `(${needs}) ` : ""}${page ? `${page} · ` : ""}Drover`;
    navigator.setAppBadge?.(needs).catch(() => {}); // only an installed app has an icon
  }, [page, needs]);
}
