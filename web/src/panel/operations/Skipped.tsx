import { Button } from "../../ui/Button";
import { Note } from "../../ui/bits";
import { Dialog } from "../../ui/Dialog";
import { FileList } from "./OperationDialog";

export interface Outcome {
  title: string;
  skipped: string[];
}

/** The end of a merge or a push that left files behind. A toast would be too easy to miss. */
export function Skipped({ title, skipped, onClose }: Outcome & { onClose(): void }) {
  return (
    <Dialog title={title} footer={<Button onClick={onClose}>Done</Button>} onClose={onClose}>
      <Note tone="warn">These files were left out, because checkpoints skip them. They are still in the worktree.</Note>
      <FileList label="Left out" files={skipped.map((path) => [path])} />
    </Dialog>
  );
}
