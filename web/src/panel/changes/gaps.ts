import { useMemo, useState } from "react";
import { languageOf } from "../../code/Highlighted";
import { readText } from "../parts";
import { source } from "../source";
import type { Hunk, Line, Patch } from "./patch";
import type { DiffFile } from "./useDiff";

/** Git's id of a file's content. A page on plain HTTP from another machine cannot work it out. */
async function blobId(text: string) {
  const content = new Blob([text]);
  const digest = await crypto.subtle?.digest(
    "SHA-1",
    await new Blob([`blob ${content.size}\0`, content]).arrayBuffer(),
  );
  return [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A hunk with the lines that were left out before it. */
function filled(hunk: Hunk, path: string, text: string): Hunk {
  const { skipped, start } = hunk;
  const next = source(languageOf(path));
  const lines = text
    .split(/\r?\n/)
    .slice(start.new - 1 - skipped, start.new - 1)
    .map((code, i): Line => ({ ...next(code), sign: " ", old: start.old - skipped + i, new: start.new - skipped + i }));
  return { ...hunk, skipped: 0, lines: [...lines, ...hunk.lines] };
}

/**
 * Shows the unchanged lines between hunks on request. They come from the file as it is now, so `open` first checks
 * that this is the very content that the diff ends in, and reports whether it was.
 */
export function useGaps(threadId: string, files: DiffFile[] | undefined) {
  const [opened, setOpened] = useState<ReadonlyMap<Hunk, Hunk>>(new Map());
  const shown = useMemo(() => {
    const fill = (patch: Patch) => ({ ...patch, hunks: patch.hunks.map((hunk) => opened.get(hunk) ?? hunk) });
    return opened.size === 0 ? files : files?.map((file) => ({ ...file, patch: file.patch && fill(file.patch) }));
  }, [files, opened]);

  async function open({ path, patch }: DiffFile, hunk: Hunk) {
    const { text } = await readText(threadId, path);
    if (!patch?.blob || !(await blobId(text)).startsWith(patch.blob)) return false;
    setOpened((all) => new Map(all).set(hunk, filled(hunk, path, text)));
    return true;
  }
  return [shown, open] as const;
}
