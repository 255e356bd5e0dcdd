import { useState } from "react";
import { api, byId, ok } from "../../api/client";
import { Field } from "../../ui/bits";
import { toast } from "../../ui/toast";
import { useConsent } from "./consent";
import { OperationDialog, Tick } from "./OperationDialog";
import type { OperationProps } from "./Operations";
import { ProofNote } from "./ProofNote";
import { type Outcome, Skipped } from "./Skipped";

export function PullRequest({ thread, onClose }: OperationProps) {
  const [open] = useState(thread.pullRequest);
  const [form, setForm] = useState({
    title: thread.title,
    body: thread.result,
    into: thread.baseBranch ?? "",
    watch: open?.watched ?? false,
  });
  const [outcome, setOutcome] = useState<Outcome>();
  const carried = useConsent("carried");
  const bind = (name: "title" | "body" | "into") => ({
    value: form[name],
    onChange: (event: { target: { value: string } }) => setForm({ ...form, [name]: event.target.value }),
  });

  async function publish() {
    const body = { ...form, into: form.into.trim(), remote: open?.remote, carried: carried.given };
    const pull = await ok(api.POST("/threads/{id}/pr", { ...byId(thread.id), body })).catch(carried.ask);
    if (!pull) return;
    const title = `${open?.number === pull.number ? "Updated" : "Opened"} pull request #${pull.number}`;
    if (pull.skipped?.length) return setOutcome({ title, skipped: pull.skipped });
    onClose();
    toast(`${title}.`);
  }

  if (outcome) return <Skipped {...outcome} onClose={onClose} />;
  const proven = thread.proof && !thread.proof.stale;
  return (
    <OperationDialog
      title={open ? `Update pull request #${open.number}` : "Open a pull request"}
      verb={open ? "Push and update" : "Push and open"}
      work={publish}
      onClose={onClose}
    >
      <ProofNote thread={thread} />
      <Field label={open ? "Commit message" : "Title"}>
        <input className="field" {...bind("title")} />
      </Field>
      <Field label="Description" hint={proven ? "The proof is added, and its bundle is published with it." : undefined}>
        <textarea className="field min-h-28 resize-none" {...bind("body")} />
      </Field>
      <Field label="Into the branch">
        <input className="field" autoCapitalize="off" {...bind("into")} />
      </Field>
      <Tick
        label="Watch it"
        hint="A failed check or a review comment wakes this thread."
        checked={form.watch}
        onChange={(watch) => setForm({ ...form, watch })}
      />
      {carried.question}
    </OperationDialog>
  );
}
