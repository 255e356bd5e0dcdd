import { create } from "zustand";
import { api, byId, ok } from "../../api/client";
import type { Schemas, Thread } from "../../api/types";
import { useRead } from "../../live/useRead";
import { changesFiles, useOnFocus } from "../parts";

/** A thread's last proof. Nothing is read while it has none. */
export function useProof({ id, proof }: Thread) {
  const read = useRead(proof ? id : null, () => ok(api.GET("/threads/{id}/proof", byId(id))), changesFiles(id));
  useOnFocus(read.reload);
  return read;
}

/** The site that the diff is to scroll to. */
export const useWantedSite = create<Schemas["ProofSite"] | null>(() => null);
