import { useEffect, useMemo } from "react";
import { api, ok } from "../../api/client";
import type { Schemas } from "../../api/types";
import { languageOf } from "../../code/Highlighted";
import { follow } from "../../live/feed";
import { useRead } from "../../live/useRead";
import { changesFiles, useOnFocus } from "../parts";
import { type Patch, parsePatch } from "./patch";

/** One run, the branch against its base, or by default the whole thread. */
export interface Scope {
  run?: number;
  branch?: boolean;
}

export type DiffFile = Schemas["FileChange"] & {
  /** Absent until it is read. */
  patch?: Patch;
  /** The patch is only the start of it. */
  partial?: boolean;
};

/** Reads a diff's first page, and the others as they are wanted. */
class DiffReader {
  /** How many pages of each file are wanted. */
  readonly wanted = new Map<string, number>();
  private replies = new Map<string, unknown>();
  private parsed = new Map<string, { text: string; patch: Patch }>();

  constructor(
    private readonly id: string,
    private readonly scope: Scope,
  ) {}

  /** The files may have changed, so the next read asks for everything again. */
  forget() {
    this.replies = new Map();
  }

  async read(): Promise<DiffFile[]> {
    const { replies, scope } = this;
    const path = { id: this.id };
    async function once<T>(key: string, read: () => Promise<T>) {
      if (!replies.has(key)) replies.set(key, await read());
      return replies.get(key) as T;
    }
    const page = (at: Schemas["PatchPosition"]) =>
      once(`${at.file} ${at.offset}`, () =>
        ok(api.GET("/threads/{id}/patches", { params: { path, query: { ...scope, ...at } } })),
      );
    const [{ files }] = await Promise.all([
      once("files", () => ok(api.GET("/threads/{id}/changes", { params: { path, query: scope } }))),
      page({ file: 0, offset: 0 }),
    ]);

    const texts = new Map<string, string>();
    const partial = new Set<string>();
    for (const [file, { path }] of files.entries()) {
      const pages = texts.has(path) ? 0 : (this.wanted.get(path) ?? (file === 0 ? 1 : 0));
      for (let n = 0, offset = 0; n < pages && (n === 0 || offset > 0); n++) {
        const { files: pieces, next } = await page({ file, offset });
        for (const piece of pieces) texts.set(piece.path, (piece.offset ? texts.get(piece.path) : "") + piece.patch);
        offset = next?.file === file ? next.offset : 0;
        if (offset > 0) partial.add(path);
        else partial.delete(path);
      }
    }
    return files.map((file) => ({ ...file, partial: partial.has(file.path), patch: this.parse(file.path, texts) }));
  }

  /** A file that has not changed keeps its lines, and so its colours. */
  private parse(path: string, texts: Map<string, string>) {
    const text = texts.get(path);
    if (text === undefined) return undefined;
    if (this.parsed.get(path)?.text !== text)
      this.parsed.set(path, { text, patch: parsePatch(text, languageOf(path)) });
    return this.parsed.get(path)?.patch;
  }
}

export function useDiff(id: string, { run, branch }: Scope) {
  const reader = useMemo(() => new DiffReader(id, { run, branch }), [id, run, branch]);
  // This follows first, so the reader has forgotten by the time that it is asked again.
  useEffect(
    () =>
      follow({ events: (events) => events.some(changesFiles(id)) && reader.forget(), reset: () => reader.forget() }),
    [id, reader],
  );
  const read = useRead(`${id} ${run} ${branch}`, () => reader.read(), changesFiles(id));
  const { reload } = read;
  const asks = useMemo(() => {
    function want(path: string, pages = 1) {
      if ((reader.wanted.get(path) ?? 0) >= pages) return;
      reader.wanted.set(path, pages);
      reload();
    }
    return {
      /** Has a file's patch read. */
      want,
      /** Has as much again of a huge file read. */
      more: (path: string) => want(path, (reader.wanted.get(path) ?? 1) * 2),
      reload() {
        reader.forget();
        reload();
      },
    };
  }, [reader, reload]);
  useOnFocus(asks.reload);
  return { ...read, ...asks };
}
