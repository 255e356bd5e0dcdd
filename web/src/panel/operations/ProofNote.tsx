import type { Thread } from "../../api/types";
import { Note } from "../../ui/bits";
import { verdicts } from "../../ui/Verdict";

/** Says what the evidence is for a change that is about to leave its worktree. */
export function ProofNote({ thread: { proof } }: { thread: Thread }) {
  if (!proof) return null;
  const { tone, icon } = verdicts[proof.verdict];
  return (
    <Note tone={proof.stale ? "warn" : tone} icon={proof.stale ? undefined : icon}>
      {proof.stale ? "The files have changed since the last proof." : proof.line}
    </Note>
  );
}
