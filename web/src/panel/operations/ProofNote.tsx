import type { Thread } from "../../api/types";
import { Note } from "../../ui/bits";
import { verdicts } from "../../ui/Verdict";
import { useProof } from "../proof/useProof";

/** Says what the evidence is for a change that is about to leave its worktree. */
export function ProofNote({ thread }: { thread: Thread }) {
  // Only a read of the proof knows of edits by hand.
  const proof = useProof(thread).data ?? thread.proof;
  if (!proof) return null;
  const { tone, icon } = verdicts[proof.verdict];
  return (
    <Note tone={proof.stale ? "warn" : tone} icon={proof.stale ? undefined : icon}>
      {proof.stale ? "The files have changed since the last proof." : proof.line}
    </Note>
  );
}
