import type { ReactNode } from "react";
import { Link } from "wouter";
import type { ThreadSummary } from "../api/types";
import { baseName } from "../lib/format";
import { StatusIcon } from "../thread/StatusIcon";
import { standingOf, titleOf } from "../thread/standing";
import { Badge } from "../ui/bits";
import { Age } from "../ui/time";
import { Verdict } from "../ui/Verdict";

interface Props {
  thread: ThreadSummary;
  /** A second line. */
  detail?: string | null;
  action?: ReactNode;
}

export function ThreadRow({ thread, detail, action }: Props) {
  return (
    <li className="flex items-center hover:bg-hover">
      <Link href={`/t/${thread.id}`} className="flex min-w-0 flex-1 gap-2.5 px-3 py-2.5 -outline-offset-2">
        <span className="flex h-5 items-center">
          <StatusIcon standing={standingOf(thread)} />
        </span>
        <span className="min-w-0 flex-1">
          <span className="flex items-center gap-x-2.5">
            <span className="truncate font-medium">{titleOf(thread)}</span>
            {thread.proof && <Verdict proof={thread.proof} />}
            {thread.unreachable && <Badge tone="warn">Unreachable</Badge>}
            {thread.removedAt && <Badge>Removed</Badge>}
            <span className="-ml-2.5 flex-1" />
            <span className="max-w-56 shrink-0 truncate text-faint text-xs max-md:hidden">
              {baseName(thread.project)} · {thread.agent}
            </span>
            <Age time={thread.updatedAt} />
          </span>
          {detail !== undefined && <span className="mt-0.5 block h-5 truncate text-faint">{detail}</span>}
        </span>
      </Link>
      {action && <span className="pr-2">{action}</span>}
    </li>
  );
}

export const Rows = ({ children }: { children: ReactNode }) => (
  <ul className="card divide-y overflow-hidden">{children}</ul>
);
