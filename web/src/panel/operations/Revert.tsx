import { useState } from "react";
import { api, byId, ok } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useRead } from "../../live/useRead";
import { Note, Segments, Spinner } from "../../ui/bits";
import { attempt, toast } from "../../ui/toast";
import { standingRuns } from "../actions";
import { Path } from "../parts";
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
    text: "These changed while another thread worked in the same folder, so they may be its work.",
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

export function Revert({ thread, run, undo, onClose }: OperationProps) {
  const standing = standingRuns(thread);
  const first = Math.min(run ?? Infinity, standing.at(-1)?.n ?? 1);
  // The thread lists only its newest runs, so the one before those is taken to stand.
  const before = standing.findLast(({ n }) => n < first)?.n ?? Math.min(first, thread.runs[0]?.n ?? 1) - 1;
  const [to, setTo] = useState(String(before));
  const [answers, setAnswers] = useState<ReadonlyMap<string, Answer>>(new Map());

  const target = undo ? { undo } : { to: Number(to) };
  const post = (route: "/threads/{id}/revert" | "/threads/{id}/revert/preview", body: Schemas["Revert"]) =>
    ok(api.POST(route, { ...byId(thread.id), body }));
  const preview = useRead(`${thread.id} ${to}`, () => post("/threads/{id}/revert/preview", target));
  const plan = preview.data;
  const asked = [...(plan?.conflicts ?? []), ...(plan?.ambiguous ?? [])];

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
      throw error;
    });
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
          }}
        />
      )}
      {preview.error ? (
        <Note>{preview.error.message}</Note>
      ) : (
        !plan && <Spinner className="m-2 self-center text-faint" />
      )}
      {questions.map(
        ({ list, text, answers: options }) =>
          !!plan?.[list]?.length && (
            <div key={list} className="flex flex-col gap-2">
              <Note tone="warn">{text}</Note>
              <ul className="card divide-y">
                {plan[list].map((path) => (
                  <li key={path} className="flex items-center justify-between gap-3 p-1.5 pl-3">
                    <Path path={path} />
                    <Segments<Answer | "">
                      label={path}
                      value={answers.get(path) ?? ""}
                      options={options}
                      onChange={(answer) => answer && setAnswers(new Map(answers).set(path, answer))}
                    />
                  </li>
                ))}
              </ul>
            </div>
          ),
      )}
      <FileList label="What happens to each file" files={files} />
      {plan && files.length + asked.length === 0 && <p className="text-faint">No file changes.</p>}
    </OperationDialog>
  );
}
