import { type SourceLine, source } from "../source";

export interface Line extends SourceLine {
  sign: "+" | "-" | " ";
  /** Its numbers before and after. A line that was added or removed has only one. */
  old?: number;
  new?: number;
  /** The line that it replaces, or that replaces it. */
  other?: Line;
  crlf?: boolean;
  /** The file ends here, with no newline. */
  unended?: boolean;
}

export interface Hunk {
  /** Git's guess at the function. */
  heading: string;
  /** How many unchanged lines are left out before it. */
  skipped: number;
  start: { old: number; new: number };
  lines: Line[];
}

export interface Patch {
  /** The ids of both contents, so it differs whenever the change does. */
  version: string;
  /** The start of the id of the new content. */
  blob?: string;
  modes?: [old: string, new: string];
  hunks: Hunk[];
}

/** Reads one file's patch, or the start of it. */
export function parsePatch(text: string, language: string): Patch {
  const patch: Patch = { version: "", hunks: [] };
  let hunk: Hunk | undefined;
  let [old, now, before, after] = [1, 1, source(language), source(language)];
  // An agent's patch can go straight on to the next file's "---", which only the counts tell from a removed line.
  let left = 0;
  let unpaired: Line[] = [];
  // What follows the last newline is empty, or the part of a line at which a page ended.
  for (const raw of text.split("\n").slice(0, -1)) {
    const sign = raw === "\r" ? " " : (raw[0] ?? " "); // diff.suppressBlankEmpty leaves an empty line bare
    const start = sign === "@" && /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@ ?(.*)/.exec(raw);
    if (start) {
      const skipped = Math.max(0, Number(start[1]) - old);
      [old, now] = [Number(start[1]), Number(start[3])];
      left = Number(start[2] ?? 1) + Number(start[4] ?? 1);
      [before, after, unpaired] = [source(language), source(language), []];
      hunk = { heading: start[5] ?? "", skipped, start: { old, new: now }, lines: [] };
      patch.hunks.push(hunk);
    } else if (hunk && left > 0 && (sign === "+" || sign === "-" || sign === " ")) {
      left -= sign === " " ? 2 : 1;
      const crlf = raw.endsWith("\r");
      const code = raw.slice(1, crlf ? -1 : undefined);
      if (sign === " ") before(code);
      const line: Line = { ...(sign === "-" ? before : after)(code), sign, crlf };
      if (sign !== "+") line.old = old++;
      if (sign !== "-") line.new = now++;
      if (sign === " ") unpaired = [];
      if (sign === "-") unpaired.push(line);
      if (sign === "+") line.other = unpaired.shift();
      if (line.other) line.other.other = line;
      hunk.lines.push(line);
    } else if (hunk && sign === "\\") {
      Object.assign(hunk.lines.at(-1) ?? {}, { unended: true });
    } else {
      hunk = undefined; // a file that becomes a symlink has a second header
      const [, from, to] = /^index (\w{4,7})\w*\.\.(\w{4,7})/.exec(raw) ?? [];
      const [, side, mode] = /^(old|new) mode (\d+)/.exec(raw) ?? [];
      patch.version += from ? `${from}..${to}` : (mode ?? "");
      patch.blob = to ?? patch.blob;
      if (mode) patch.modes = side === "old" ? [mode, mode] : [patch.modes?.[0] ?? mode, mode];
    }
  }
  return patch;
}
