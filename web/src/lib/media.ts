import { useSyncExternalStore } from "react";

function mediaHook(query: string) {
  const subscribe = (changed: () => void) => {
    const list = matchMedia(query);
    list.onchange = changed;
    return () => {
      list.onchange = null;
    };
  };
  return () => useSyncExternalStore(subscribe, () => matchMedia(query).matches);
}

/** True where Tailwind's max-md applies. */
export const usePhone = mediaHook("(width < 48rem)");
export const useTouch = mediaHook("(pointer: coarse)");

function onVisibility(changed: () => void) {
  document.addEventListener("visibilitychange", changed);
  return () => document.removeEventListener("visibilitychange", changed);
}

export const useVisible = () => useSyncExternalStore(onVisibility, () => !document.hidden);
