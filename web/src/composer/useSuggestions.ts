import { useState } from "react";
import { api, ok } from "../api/client";
import { useRead } from "../live/useRead";

export interface Suggestion {
  insert: string;
  label: string;
  detail?: string;
}

/** Where the prompt will go: files and commands depend on it. */
export interface Scope {
  thread?: string;
  cwd?: string;
  agent?: string;
}

const mostShown = 30;

/** The `@path` that ends at the caret, or the `/command` that starts the text. */
export function wordAt(text: string, caret: number) {
  const before = text.slice(Math.max(0, caret - 300), caret);
  const match = /(?<=^|\s)@\S*$/.exec(before) ?? (caret <= 300 ? /^\/[^\s/]*$/.exec(before) : null);
  return match ? { sign: match[0][0], query: match[0].slice(1), start: caret - match[0].length } : undefined;
}

function mention(path: string): Suggestion {
  // After a folder the search goes on inside it.
  const insert = /\s/.test(path) ? `@"${path}" ` : path.endsWith("/") ? `@${path}` : `@${path} `;
  return { insert, label: path };
}

export function useSuggestions(word: ReturnType<typeof wordAt>, { agent, ...where }: Scope): Suggestion[] {
  const place = where.thread ?? where.cwd;
  const [lastPaths, setLastPaths] = useState<string[]>([]);
  const paths = useRead(place && word?.sign === "@" ? `${place} ${word.query}` : null, () =>
    ok(api.GET("/paths", { params: { query: { ...where, q: word?.query, limit: mostShown } } })),
  ).data?.paths;
  // The last list stays until the next is here, so that it does not blink at each key.
  if (paths && paths !== lastPaths) setLastPaths(paths);
  const commands = useRead(place && word?.sign === "/" ? `${place} ${agent}` : null, () =>
    ok(api.GET("/commands", { params: { query: { ...where, agent } } })),
  ).data?.commands;

  if (word?.sign === "@") return (paths ?? lastPaths).map(mention);
  const query = word?.query.toLowerCase() ?? "";
  return (commands ?? [])
    .map((command) => ({ command, at: command.name.toLowerCase().indexOf(query) }))
    .filter(({ at }) => at >= 0)
    .sort((a, b) => a.at - b.at)
    .slice(0, mostShown)
    .map(({ command }) => ({
      insert: `${command.insert} `,
      label: `/${command.name} ${command.hint ?? ""}`.trim(),
      detail: command.description,
    }));
}
