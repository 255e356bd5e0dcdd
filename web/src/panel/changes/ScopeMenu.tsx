import { ChevronDown, FileDiff } from "lucide-react";
import { useActions } from "../../actions/registry";
import type { Thread } from "../../api/types";
import { Button } from "../../ui/Button";
import { Menu } from "../../ui/Menu";
import { gist } from "../operations/runs";
import type { Scope } from "./useDiff";

export function ScopeMenu({ thread, scope, choose }: { thread: Thread; scope: Scope; choose(scope: Scope): void }) {
  const base = thread.baseBranch ?? "its base";
  const hasBranch = thread.status !== "archived" && !!(thread.baseBranch ?? thread.base);
  const whole = {
    label: "Whole thread",
    hint: "All that its runs changed",
    checked: !scope.run && !scope.branch,
    run: () => choose({}),
  };
  const branch = hasBranch && {
    label: `Branch against ${base}`,
    hint: "The files as they are now, whoever changed them",
    checked: !!scope.branch,
    run: () => choose({ branch: true }),
  };
  const runs = thread.runs.toReversed().map((run) => ({
    label: `Run ${run.n}${run.status === "reverted" ? " (reverted)" : ""}`,
    hint: gist(run),
    checked: scope.run === run.n,
    run: () => choose({ run: run.n }),
  }));
  useActions(
    Object.entries({ whole, branch, lastRun: runs[0] }).map(
      ([name, line]) =>
        line && {
          id: `changes.${name}`,
          title: `Show changes: ${line.label}`,
          icon: FileDiff,
          minor: true,
          run: line.run,
        },
    ),
  );
  const name = scope.run ? `Run ${scope.run}` : scope.branch ? `Against ${base}` : whole.label;
  const trigger = (
    <Button variant="ghost" aria-label={`Diff of: ${name}`} className="min-w-0 gap-1! text-fg!">
      <span className="truncate">{name}</span>
      <ChevronDown className="size-3 text-faint" />
    </Button>
  );
  return <Menu trigger={trigger} lines={[whole, branch, runs.length > 0 && "-", ...runs]} />;
}
