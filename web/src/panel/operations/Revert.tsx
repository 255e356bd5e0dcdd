import { useState } from "react";
import { api, byId, ok } from "../../api/client";
import type { Schemas } from "../../api/types";
import { capital } from "../../lib/format";
import { useRead } from "../../live/useRead";
import { Button } from "../../ui/Button";
import { Note, Segments, Spinner } from "../../ui/bits";
import { attempt, toast } from "../../ui/toast";
import { standingRuns } from "../actions";
import { Path } from "../parts";
import { useConsent } from "./consent";
import { FileList, OperationDialog } from "./OperationDialog";
import type { OperationProps } from "./Operations";
import { PointField } from "./runs";

type Answer = "force" | "also" | "leave";

const questions = [
  {
    list: "conflicts",
    text: "These were edited since, in the same lines. Putting one back drops those edits too.",
    answers: [
      ["leave", "Leave"],
      ["force", "Put back"],
    ],
  },
  {
    list: "ambiguous",
    text: "These changed during the runs, but perhaps not by the agent: they may be your edits, or another thread's.",
    answers: [
      ["leave", "Leave"],
      ["also", "Revert"],
    ],
  },
] as const;

const effects = {
  restore: "Will be restored",
  delete: "Will be deleted",
  merge: "Will keep later edits",
  left: "Will stay as it is",
} as const;

function nameRuns(runs: number[]) {
  if (runs.length > 4) return `${runs.length} runs`;
  return `${runs.length > 1 ? "runs" : "run"} ${new Intl.ListFormat("en-GB").format(runs.map(String))}`;
}

function nameMove({ branch, from, to }: Schemas["BranchMove"]) {
  const name = branch ? `The branch ${branch}` : "HEAD";
  return from === to
    ? `${name} stays at ${to.slice(0, 7)}. Its index, and any merge or rebase under way, go back.`
    : `${name} goes from ${from.slice(0, 7)} to ${to.slice(0, 7)}, with its index.`;
}

export function Revert({ thread, run, undo, onClose }: OperationProps) {
  const standing = standingRuns(thread);
  const first = Math.min(run ?? Infinity, standing.at(-1)?.n ?? 1);
  // The thread lists only its newest runs, so the one before those is taken to stand.
  const before = standing.findLast(({ n }) => n < first)?.n ?? Math.min(first, thread.runs[0]?.n ?? 1) - 1;
  const [to, setTo] = useState(String(before));
  const [answers, setAnswers] = useState<ReadonlyMap<string, Answer>>(new Map());

  const uncommit = useConsent("uncommit");

  const target = { ...(undo ? { undo } : { to: Number(to) }), uncommit: uncommit.given };
  const post = (route: "/threads/{id}/revert" | "/threads/{id}/revert/preview", body: Schemas["Revert"]) =>
    ok(api.POST(route, { ...byId(thread.id), body }));
  const preview = useRead(`${thread.id} ${to} ${uncommit.given}`, () =>
    post("/threads/{id}/revert/preview", target).catch(uncommit.ask),
  );
  const plan = preview.data;
  const asked = [...(plan?.conflicts ?? []), ...(plan?.ambiguous ?? [])];

  const answerFor = (paths: string[], answer: Answer) =>
    setAnswers(new Map([...answers, ...paths.map((path) => [path, answer] as const)]));

  async function revert() {
    const having = (answer: Answer) => asked.filter((path) => answers.get(path) === answer);
    const body = {
      ...target,
      seen: plan?.before,
      force: having("force"),
      also: having("also"),
      leave: having("leave"),
    };
    const done = await post("/threads/{id}/revert", body).catch((error) => {
      // What was agreed to may no longer be what would happen.
      setAnswers(new Map());
      preview.reload();
      return uncommit.ask(error);
    });
    if (!done) return;
    onClose();
    if (undo) return toast(`Brought back ${nameRuns(done.runs)}.`);
    const takeBack = () => attempt(post("/threads/{id}/revert", { undo: true }));
    toast(`Reverted ${nameRuns(done.runs)}.`, { action: { label: "Undo", run: takeBack } });
  }

  const files = Object.entries(effects).flatMap(
    ([list, note]) => plan?.[list as keyof typeof effects]?.map((path) => [path, note] as const) ?? [],
  );
  return (
    <OperationDialog
      title={undo ? "Undo the revert" : "Revert"}
      verb={plan ? `${undo ? "Bring back" : "Revert"} ${nameRuns(plan.runs)}` : undo ? "Undo" : "Revert"}
      disabled={!plan || asked.some((path) => !answers.has(path))}
      work={revert}
      onClose={onClose}
    >
      <p className="text-muted">
        {undo
          ? "The files and the conversation come back together."
          : "The files and the conversation go back together. You can undo this."}
      </p>
      {!undo && (
        <PointField
          label="Go back to"
          value={to}
          runs={standing.slice(0, -1)}
          onChange={(value) => {
            setTo(value);
            setAnswers(new Map());
            uncommit.reset();
          }}
        />
      )}
      {uncommit.question}
      {preview.error ? (
        <Note>{capital(preview.error.message)}</Note>
      ) : (
        !plan && (uncommit.given || !uncommit.question) && <Spinner className="m-2 self-center text-faint" />
      )}
      {questions.map(
        ({ list, text, answers: options }) =>
          !!plan?.[list]?.length && (
            <div key={list} className="flex flex-col gap-2">
              <Note
                tone="warn"
                actions={
                  plan[list].length > 1 &&
                  options.map(([answer, name]) => (
                    <Button key={answer} onClick={() => answerFor(plan[list] ?? [], answer)}>
                      {name} all
                    </Button>
                  ))
                }
              >
                {text}
              </Note>
              <ul className="card divide-y">
                {plan[list].map((path) => (
                  <li key={path} className="flex items-center justify-between gap-3 p-1.5 pl-3">
                    <Path path={path} />
                    <Segments<Answer | "">
                      label={path}
                      value={answers.get(path) ?? ""}
                      options={options}
                      onChange={(answer) => answer && answerFor([path], answer)}
                    />
                  </li>
                ))}
              </ul>
            </div>
          ),
      )}
      <FileList label="What happens to each file" files={files} />
      {plan && files.length + asked.length === 0 && <p className="text-faint">No file changes.</p>}
      {plan?.branch && <p className="text-muted wrap-anywhere">{nameMove(plan.branch)}</p>}
      {plan && (
        <p className="text-faint text-xs">Ignored files are not covered: any that were changed or deleted stay so.</p>
      )}
    </OperationDialog>
  );
}
