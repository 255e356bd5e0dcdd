import { ArrowUpRight, ChevronDown, Play, Plus, SquareTerminal, X } from "lucide-react";
import { useEffect, useRef } from "react";
import { useActions } from "../../actions/registry";
import { api, byId, ok } from "../../api/client";
import type { Schemas } from "../../api/types";
import { cx } from "../../lib/cx";
import { useStored } from "../../lib/stored";
import { useRead } from "../../live/useRead";
import type { PanelProps } from "../../shell/panel";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/bits";
import { Menu } from "../../ui/Menu";
import { attempt } from "../../ui/toast";
import { Bar, Pending, useOnFocus } from "../parts";
import { Screen } from "./Screen";

type Terminal = Schemas["Terminal"];

/** A workspace's port is on the runner's machine, so it is a link only in a browser there. */
function Port({ port }: { port: number }) {
  const local = ["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
  return (
    <a
      href={local ? `http://localhost:${port}` : undefined}
      target="_blank"
      rel="noreferrer"
      title="This workspace's own port, which is PORT in its terminals"
      className="flex h-full shrink-0 items-center gap-0.5 px-1.5 text-faint text-xs tabular-nums [[href]]:hover:text-fg"
    >
      Port {port}
      {local && <ArrowUpRight className="size-3.5" />}
    </a>
  );
}

export function Terminals({ thread }: PanelProps) {
  const { id } = thread;
  const read = useRead(
    id,
    () => ok(api.GET("/threads/{id}/terminals", byId(id))),
    (event) => event.threadId === id && (event.type === "operation.ended" || event.type === "checkpoint.created"),
  );
  useOnFocus(read.reload);
  const { terminals = [], scripts = [], problem } = read.data ?? {};
  const [chosen, choose] = useStored(`terminal.${id}`, "");
  const current = terminals.find((terminal) => terminal.id === chosen) ?? terminals.at(-1);
  const tabs = useRef<HTMLDivElement>(null);
  const archived = thread.status === "archived";

  async function open(script?: string) {
    const opened = await attempt(ok(api.POST("/threads/{id}/terminals", { ...byId(id), body: { script } })));
    if (opened) choose(opened.id);
    read.reload();
  }
  async function close(terminal: Terminal) {
    await attempt(
      ok(api.DELETE("/threads/{id}/terminals/{terminal}", { params: { path: { id, terminal: terminal.id } } })),
    );
    read.reload();
  }

  // Whoever comes here wants a shell; but not a new one each time that they close the last.
  const arrived = useRef(false);
  useEffect(() => {
    if (!read.data || arrived.current) return;
    arrived.current = true;
    if (terminals.length === 0 && !archived) void open();
  });

  const next = current && terminals[(terminals.indexOf(current) + 1) % terminals.length];
  useActions([
    !archived && { id: "terminal.new", title: "New terminal", icon: Plus, run: () => open() },
    current && { id: "terminal.close", title: "Close this terminal", icon: X, run: () => close(current) },
    next !== current &&
      next && { id: "terminal.next", title: "Next terminal", minor: true, run: () => choose(next.id) },
    ...scripts.map(({ name }) => ({
      id: `script.${name}`,
      title: `Run script: ${name}`,
      icon: Play,
      run: () => open(name),
    })),
  ]);

  if (!read.data) return <Pending read={read} what="terminals" />;
  function nameOf(terminal: Terminal) {
    const n = terminals.filter(({ title }) => title === terminal.title).indexOf(terminal);
    return n > 0 ? `${terminal.title} ${n + 1}` : terminal.title;
  }
  const scriptLines = scripts.map(({ name, command }) => ({
    label: name,
    hint: command,
    icon: Play,
    disabled: !!problem,
    run: () => open(name),
  }));
  return (
    <>
      <Bar>
        <div ref={tabs} className="flex min-w-0 gap-0.5 overflow-x-auto [scrollbar-width:none]">
          {terminals.map((terminal) => (
            <div key={terminal.id} className={cx("flex shrink-0 rounded-md", terminal === current && "bg-active")}>
              <button
                type="button"
                aria-pressed={terminal === current}
                onClick={() => choose(terminal.id)}
                className="flex h-7 items-center gap-1.5 rounded-md px-2.5 text-faint hover:text-fg aria-pressed:pr-0 aria-pressed:text-fg max-md:h-10"
              >
                {terminal.script && terminal.exitCode === undefined && <i className="size-1.5 rounded-full bg-ok" />}
                <span className="max-w-32 truncate">{nameOf(terminal)}</span>
              </button>
              {terminal === current && (
                <Button
                  variant="ghost"
                  icon={X}
                  label={`Close ${nameOf(terminal)}`}
                  onClick={() => close(terminal)}
                  className="*:size-3.5!"
                />
              )}
            </div>
          ))}
        </div>
        <Button variant="ghost" icon={Plus} label="New terminal" disabled={archived} onClick={() => open()} />
        <span className="flex-1" />
        {!!thread.port && <Port port={thread.port} />}
        {(scripts.length > 0 || problem) && (
          <Menu
            align="end"
            trigger={
              <Button variant="ghost" aria-label="Scripts" icon={Play} className="shrink-0">
                <span className="@max-md:hidden">Scripts</span>
                <ChevronDown className="-ml-0.5 size-3 text-faint" />
              </Button>
            }
            lines={[problem, ...scriptLines]}
          />
        )}
      </Bar>
      {current ? (
        <Screen
          key={current.id}
          terminal={current}
          onBreak={read.reload}
          onLeave={() => tabs.current?.querySelector<HTMLElement>("[aria-pressed=true]")?.focus()}
        />
      ) : (
        <Empty icon={SquareTerminal} title="No terminal is open">
          {archived ? "An archived thread has no workspace." : "A terminal keeps running when you close this page."}
          {!archived && <Button onClick={() => open()}>Open a terminal</Button>}
        </Empty>
      )}
      {current?.exitCode !== undefined && (
        <Bar bottom>
          <span className={cx("flex-1", current.exitCode ? "text-bad" : "text-faint")}>
            Exited with code {current.exitCode}
          </span>
          <Button icon={Play} onClick={() => close(current).then(() => open(current.script))}>
            Start again
          </Button>
        </Bar>
      )}
    </>
  );
}
