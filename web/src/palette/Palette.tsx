import { Command } from "cmdk";
import { ArrowRight, Search, TextSearch } from "lucide-react";
import { useEffect, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { KeyHint } from "../actions/KeyHint";
import { runAction, useCurrentActions } from "../actions/registry";
import { api, ok } from "../api/client";
import { baseName, unmarked } from "../lib/format";
import { useThreads } from "../live/threads";
import { useRead } from "../live/useRead";
import { StatusIcon } from "../thread/StatusIcon";
import { standingOf, titleOf } from "../thread/standing";
import { Dialog } from "../ui/Dialog";
import { Age } from "../ui/time";

const pauseMs = 120;

/** Searches all that was said, once the typing pauses. */
function useMatches(query: string) {
  const [q, setQ] = useState("");
  useEffect(() => {
    const timer = setTimeout(setQ, pauseMs, query.slice(0, 1000));
    return () => clearTimeout(timer);
  }, [query]);
  const { data, error } = useRead(q.length > 1 ? q : null, () =>
    ok(api.GET("/search", { params: { query: { q, limit: 20 } } })),
  );
  const fresh = q === query;
  return { matches: (fresh && data?.matches) || [], pending: query.length > 1 && !(fresh && (data || error)) };
}

/** Sets off the words of a text that start with one that was typed. */
const marked = (text: string, words: string[]) =>
  text.split(/([\p{L}\p{N}]+)/u).map((part, i) =>
    words.some((word) => part.toLowerCase().startsWith(word)) ? (
      <b key={i} className="font-semibold text-fg">
        {part}
      </b>
    ) : (
      part
    ),
  );

export function Palette({ onClose }: { onClose(): void }) {
  const [typed, setTyped] = useState("");
  const offered = useCurrentActions();
  const words = typed.toLowerCase().split(/\s+/).filter(Boolean);
  const fits = (text: string) => words.every((word) => text.toLowerCase().includes(word));
  const actions = offered.filter(
    ({ id, title, minor }) => id !== "palette" && (words.length > 0 ? fits(title) : !minor),
  );
  const threads = [...useThreads().values()]
    .filter((thread) => fits(`${thread.title} ${baseName(thread.project)} ${thread.branch} ${thread.id}`))
    .sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt))
    .slice(0, words.length > 0 ? 8 : 4);
  const search = useMatches(typed.trim());
  const matches = search.matches.filter((match) => match.item || !threads.some(({ id }) => id === match.threadId));

  const values = [
    ...(words.length > 0 ? actions.map(({ id }) => id) : []),
    ...threads.map(({ id }) => id),
    ...actions.map(({ id }) => id),
    ...matches.map((match) => `${match.threadId} ${match.item}`),
  ];
  const [selected, setSelected] = useState("");
  // After the dialog has given the focus back, so that an action can take it.
  const choosing = (act: () => void) => () => {
    onClose();
    setTimeout(act);
  };

  const groups = [
    threads.length > 0 && (
      <Command.Group key="threads" heading="Threads">
        {threads.map((thread) => (
          <Command.Item
            key={thread.id}
            value={thread.id}
            onSelect={choosing(() => navigate(`/t/${thread.id}`))}
            className="choice"
          >
            <span className="flex w-4 justify-center">
              <StatusIcon standing={standingOf(thread)} />
            </span>
            <span className="flex-1 truncate">{titleOf(thread)}</span>
            <span className="text-faint text-xs">{baseName(thread.project)}</span>
          </Command.Item>
        ))}
      </Command.Group>
    ),
    actions.length > 0 && (
      <Command.Group key="actions" heading="Actions">
        {actions.slice(0, 50).map(({ id, title, icon: Icon = ArrowRight }) => (
          <Command.Item key={id} value={id} onSelect={choosing(() => runAction(id))} className="choice">
            <Icon className="text-faint" />
            <span className="flex-1 truncate">{title}</span>
            <KeyHint action={id} />
          </Command.Item>
        ))}
      </Command.Group>
    ),
  ];
  return (
    <Dialog title="Search and commands" bare wide onClose={onClose}>
      <Command
        label="Search and commands"
        shouldFilter={false}
        loop
        vimBindings={false}
        value={values.includes(selected) ? selected : (values[0] ?? "")}
        onValueChange={setSelected}
        className="flex min-h-0 flex-col max-md:flex-col-reverse [&_[cmdk-group-heading]]:px-2 [&_[cmdk-group-heading]]:pt-2 [&_[cmdk-group-heading]]:pb-1 [&_[cmdk-group-heading]]:font-medium [&_[cmdk-group-heading]]:text-faint [&_[cmdk-group-heading]]:text-xs"
      >
        <div className="flex shrink-0 items-center gap-2.5 px-3.5 max-md:border-t md:border-b">
          <Search className="text-faint" />
          <Command.Input
            value={typed}
            onValueChange={(text) => {
              setTyped(text);
              setSelected("");
            }}
            placeholder="Search threads, messages and actions"
            className="h-12 flex-1 text-base outline-none max-md:text-lg"
          />
        </div>
        <Command.List tabIndex={0} className="h-100 scroll-py-8 overflow-y-auto p-1.5 outline-none">
          {words.length > 0 ? groups.toReversed() : groups}
          {matches.length > 0 && (
            <Command.Group heading="In threads">
              {matches.map(({ threadId, item, title, excerpt, at }) => (
                <Command.Item
                  key={`${threadId} ${item}`}
                  value={`${threadId} ${item}`}
                  onSelect={choosing(() => navigate(`/t/${threadId}${item ? `?item=${item}` : ""}`))}
                  className="choice"
                >
                  <TextSearch className="text-faint" />
                  <span className="min-w-0 flex-1">
                    <span className="block truncate text-muted">{marked(unmarked(excerpt), words)}</span>
                    <span className="block truncate text-faint text-xs">{title}</span>
                  </span>
                  <Age time={at} />
                </Command.Item>
              ))}
            </Command.Group>
          )}
          {values.length === 0 && (
            <Command.Item disabled className="p-8 text-center text-faint">
              {search.pending ? "Searching…" : "Nothing matches."}
            </Command.Item>
          )}
        </Command.List>
      </Command>
    </Dialog>
  );
}
