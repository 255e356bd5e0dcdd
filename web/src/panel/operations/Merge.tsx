import { useState } from "react";
import { api, byId, ok } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useStored } from "../../lib/stored";
import { Field, Note, Segments } from "../../ui/bits";
import { toast } from "../../ui/toast";
import { useConsent } from "./consent";
import { FileList, OperationDialog } from "./OperationDialog";
import type { OperationProps } from "./Operations";
import { ProofNote } from "./ProofNote";
import { type Outcome, Skipped } from "./Skipped";

type Method = NonNullable<Schemas["Merge"]["method"]>;

const methods = [
  ["merge", "Merge"],
  ["squash", "Squash"],
  ["rebase", "Rebase"],
] as const;

const meanings: Record<Method, string> = {
  merge: "Keeps the branch's commits as they are.",
  squash: "Makes one commit of all the work.",
  rebase: "Replays the branch's commits on top.",
};

export function Merge({ thread, onClose }: OperationProps) {
  const [method, setMethod] = useStored<Method>("mergeMethod", "merge");
  const [into, setInto] = useState(thread.baseBranch ?? "");
  const [message, setMessage] = useState(thread.title);
  const [conflicts, setConflicts] = useState<string[]>();
  const [outcome, setOutcome] = useState<Outcome>();
  const carried = useConsent("carried");

  async function merge() {
    const body = { method, into: into.trim(), message, handOver: conflicts !== undefined, carried: carried.given };
    const merged = await ok(api.POST("/threads/{id}/merge", { ...byId(thread.id), body })).catch(carried.ask);
    if (!merged) return;
    const conflicted = !!merged.conflicts?.length;
    if (conflicted && !body.handOver) return setConflicts(merged.conflicts);
    const title = merged.already ? `${merged.into} already has this work` : `Merged into ${merged.into}`;
    if (!conflicted && merged.skipped?.length) return setOutcome({ title, skipped: merged.skipped });
    onClose();
    toast(conflicted ? `Asked ${thread.agent} to resolve the conflicts. Merge again when it is done.` : `${title}.`);
  }

  if (outcome) return <Skipped {...outcome} onClose={onClose} />;
  return (
    <OperationDialog
      title="Merge"
      verb={conflicts ? `Hand over to ${thread.agent}` : "Merge"}
      work={merge}
      onClose={onClose}
    >
      {conflicts ? (
        <>
          <Note tone="warn">
            These files conflict with {into || "the base branch"}, so nothing was merged. The agent can resolve them in
            its own worktree.
          </Note>
          <FileList label="Conflicts" files={conflicts.map((path) => [path])} />
        </>
      ) : (
        <>
          <ProofNote thread={thread} />
          <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
            <Segments label="Method" value={method} options={methods} onChange={setMethod} />
            <span className="text-faint text-xs max-md:w-full">{meanings[method]}</span>
          </div>
          <Field label="Commit message">
            <textarea
              className="field min-h-16 resize-none"
              value={message}
              onChange={(event) => setMessage(event.target.value)}
            />
          </Field>
          <Field label="Into the branch">
            <input
              className="field"
              autoCapitalize="off"
              value={into}
              onChange={(event) => setInto(event.target.value)}
            />
          </Field>
          {carried.question}
        </>
      )}
    </OperationDialog>
  );
}
