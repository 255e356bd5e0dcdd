import { useEffect, useMemo } from "react";
import { useStored } from "../../lib/stored";
import type { DiffFile } from "./useDiff";

type Mark = [path: string, version: string];

const none: Mark[] = [];
const mostMarks = 2000;

/** A mark is for one change to a file: it shows wherever that change does, and no longer once the file changes. */
export function useViewed(threadId: string, files: DiffFile[] | undefined, want: (path: string) => void) {
  const [marks, setMarks] = useStored(`viewed.${threadId}`, none);
  const viewed = useMemo(() => {
    const known = new Set(marks.map((mark) => mark.join("\0")));
    return new Set(files?.flatMap(({ path, patch }) => (patch && known.has(`${path}\0${patch.version}`) ? path : [])));
  }, [marks, files]);

  // Only its patch says whether a mark still holds.
  useEffect(() => {
    const marked = new Set(marks.map(([path]) => path));
    for (const file of files ?? []) if (!file.patch && marked.has(file.path)) want(file.path);
  }, [marks, files, want]);

  function toggle({ path, patch }: DiffFile) {
    if (!patch) return;
    const others = marks.filter((mark) => mark[0] !== path || mark[1] !== patch.version).slice(-mostMarks);
    setMarks(viewed.has(path) ? others : [...others, [path, patch.version]]);
  }
  return [viewed, toggle] as const;
}
