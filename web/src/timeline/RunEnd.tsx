import { FileDiff } from "lucide-react";
import type { Run } from "../api/types";
import { dollars, duration } from "../lib/format";
import { Button } from "../ui/Button";
import { Note, Spinner } from "../ui/bits";
import { Copy } from "../ui/Copy";
import { Elapsed } from "../ui/time";

const outcomes: Record<string, string> = {
  completed: "Worked for",
  failed: "Failed after",
  interrupted: "Stopped after",
  reverted: "Reverted. Had worked for",
};

interface Props {
  run: Run;
  /** What the open run is doing. */
  doing: string;
  showChanges?(): void;
  /** Puts the prompt of a failed run back in the composer. */
  again?(): void;
}

/** The foot of a run. It has the same height while the run is open, so that nothing moves when it ends. */
export function RunEnd({ run, doing, showChanges, again }: Props) {
  const ignored = run.applied?.ignored ?? [];
  return (
    <div className="flex flex-col gap-1">
      {run.status === "failed" && run.error && (
        <Note actions={again && <Button onClick={again}>Edit and retry</Button>}>{run.error}</Note>
      )}
      {ignored.map(({ id, value, reason }) => (
        <p key={id} className="text-faint text-xs">
          {id}={value} had no effect: {reason}
        </p>
      ))}
      <div className="flex h-8 items-center gap-2 text-faint text-xs max-md:h-10">
        {run.endedAt ? (
          <>
            <span className="truncate">
              {outcomes[run.status]} {duration(Date.parse(run.endedAt) - Date.parse(run.startedAt))}
              {!!run.costUsd && ` · ${dollars(run.costUsd)}`}
            </span>
            <span className="flex [&_svg]:size-3.5">
              {run.result && <Copy text={run.result} label="Copy the answer" />}
              {showChanges && (
                <Button variant="ghost" icon={FileDiff} label={`Changes of run ${run.n}`} onClick={showChanges} />
              )}
            </span>
          </>
        ) : (
          <>
            {doing === "Working" && <Spinner className="size-3.5 text-accent" />}
            <span>
              {doing} · <Elapsed since={run.startedAt} />
            </span>
          </>
        )}
      </div>
    </div>
  );
}
