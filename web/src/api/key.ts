import { getStored, setStored } from "../lib/stored";

// Over plain HTTP a cookie also goes to every other port of its host. So the sign-in link leaves a second half, the
// key, in the fragment, and only this origin's storage holds it.

export const signInKey = () => getStored<string>("key");

/** Moves a key from the address into storage. */
export function takeKey() {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return;
  setStored("key", key);
  history.replaceState(null, "", location.pathname + location.search);
}
