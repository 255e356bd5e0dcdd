import { Folder, FolderPlus, GitBranch, House, Server, ShieldCheck, Users } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { useActions } from "../actions/registry";
import { api, newId, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { baseName, shortPath } from "../lib/format";
import { getStored, setStored, useStored } from "../lib/stored";
import { agents, me } from "../live/me";
import { useThreads } from "../live/threads";
import { useRead } from "../live/useRead";
import { Button } from "../ui/Button";
import { lazily } from "../ui/lazily";
import { Composer } from "./Composer";
import type { Choice, Draft } from "./draft";
import { send } from "./outbox";
import { merged, Picker, Pickers } from "./Pickers";

const FolderDialog = lazily(async () => (await import("../home/FolderDialog")).FolderDialog);

/** How the next thread starts. It is remembered. */
interface Start {
  cwd?: string;
  here?: boolean;
  on?: string;
  prove?: boolean;
  choice?: Choice;
}

export const chooseProject = (cwd: string) => setStored("start", { ...getStored<Start>("start"), cwd });

export function NewThread({ projects, focused }: { projects?: Schemas["ProjectList"]; focused: boolean }) {
  const [start, setStart] = useStored<Start>("start", {});
  const [rivals, setRivals] = useState<string[]>([]);
  const [browsing, setBrowsing] = useState(false);
  const all = agents.use() ?? [];
  const defaultMode = me.use((value) => value?.defaultMode);
  const latest = useThreads().values().next().value?.project;
  const mounted = useRef(true);
  useEffect(() => () => void Object.assign(mounted, { current: false }), []);

  const listed = projects?.projects ?? [];
  const cwd = start.cwd ?? listed[0]?.path ?? latest;
  const git = listed.find(({ path }) => path === cwd)?.git ?? true;
  const contest = git && rivals.length > 0;
  const here = !git || (!!start.here && !contest);
  const prove = git && (!!start.prove || contest);
  const runners = useRead("runners", () => ok(api.GET("/runners"))).data?.runners ?? [];
  const labels = new Set(runners.flatMap((runner) => runner.labels));
  // Attempts are compared on one machine, and a remembered runner may have been removed since.
  const elsewhere = runners.length > 1 && !here && !contest;
  const targets = new Set(elsewhere ? [...runners.slice(1).map(({ name }) => name), ...labels, "any"] : []);
  const on = start.on && targets.has(start.on) ? start.on : undefined;
  // A remembered agent may have left the config since.
  const known = !start.choice?.agent || all.some(({ name }) => name === start.choice?.agent);
  const chosen: Choice = (known ? start.choice : { mode: start.choice?.mode }) ?? {};
  const choice = merged({ agent: all.find((agent) => agent.default)?.name, mode: defaultMode }, chosen);

  function create(draft: Draft) {
    if (!cwd) {
      setBrowsing(true);
      return false;
    }
    const shared = { ...draft, cwd, here, on, prove, contest: contest ? newId() : undefined };
    send({ body: { ...shared, ...chosen } }, (id) => mounted.current && navigate(`/t/${id}`));
    for (const agent of contest ? rivals : []) send({ body: { ...shared, agent, mode: choice.mode } });
    setStart({ ...start, cwd });
    setRivals([]);
    return true;
  }

  useActions([{ id: "project.open", title: "Open a folder", icon: FolderPlus, run: () => setBrowsing(true) }]);

  const projectLines = listed.slice(0, 30).map(({ name, path }) => ({
    label: name,
    hint: shortPath(path, projects?.home),
    checked: path === cwd,
    run: () => chooseProject(path),
  }));
  const placeLines = [
    { label: "New worktree", hint: "A branch and a folder of its own", icon: GitBranch, here: false },
    { label: "Here", hint: "In the project's folder itself", icon: House, here: true },
  ].map((line) => ({
    ...line,
    checked: line.here === here,
    disabled: line.here ? contest : !git,
    run: () => setStart({ ...start, here: line.here }),
  }));
  const runnerLines = [undefined, ...targets].map((target) => ({
    label: target === "any" ? "The least busy" : (target ?? "This machine"),
    hint: runners.some(({ name, connected }) => name === target && !connected) ? "Unreachable" : undefined,
    checked: target === on,
    run: () => setStart({ ...start, on: target }),
  }));
  const rivalLines = all.map(({ name }) => ({
    label: name,
    toggle: true,
    checked: rivals.includes(name),
    run: () => setRivals(rivals.includes(name) ? rivals.filter((rival) => rival !== name) : [...rivals, name]),
  }));

  return (
    <div className="flex flex-col gap-1.5 max-md:flex-col-reverse">
      <Composer
        scope={{ cwd, agent: choice.agent }}
        placeholder="Describe a task, @ for files, / for commands"
        focused={focused}
        onSend={create}
      >
        <Pickers choice={choice} choose={(more) => setStart({ ...start, choice: merged(chosen, more) })} />
      </Composer>
      <div className="flex flex-wrap items-center px-2">
        <Picker
          name="Project"
          icon={Folder}
          value={cwd ? baseName(cwd) : "Choose a project"}
          lines={[
            ...projectLines,
            listed.length > 0 && "-",
            { label: "Open a folder…", icon: FolderPlus, run: () => setBrowsing(true) },
          ]}
        />
        <Picker
          name="Workspace"
          icon={here ? House : GitBranch}
          value={here ? "Here" : "New worktree"}
          lines={placeLines}
        />
        {elsewhere && <Picker name="Runner" icon={Server} value={on ?? "This machine"} lines={runnerLines} />}
        <span className="flex-1 max-md:hidden" />
        {git && (
          <>
            <Picker
              name="Attempts"
              icon={Users}
              value={contest ? `${rivals.length + 1} attempts` : "1 attempt"}
              lines={["Also give the task to", ...rivalLines]}
            />
            <Button
              variant="ghost"
              icon={ShieldCheck}
              aria-pressed={prove}
              disabled={contest}
              title="The thread is done only after a proof of its change"
              onClick={() => setStart({ ...start, prove: !prove })}
              className="font-normal aria-pressed:bg-accent-soft! aria-pressed:text-accent! disabled:opacity-100! [&>svg]:size-3.5"
            >
              Prove
            </Button>
          </>
        )}
      </div>
      {browsing && <FolderDialog onChoose={chooseProject} onClose={() => setBrowsing(false)} />}
    </div>
  );
}
