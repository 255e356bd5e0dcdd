import { ChevronDown, Plus } from "lucide-react";
import { memo, useMemo, useState } from "react";
import { Link, useRoute } from "wouter";
import { runAction } from "../actions/registry";
import type { ThreadSummary } from "../api/types";
import { chooseProject } from "../composer/NewThread";
import { cx } from "../lib/cx";
import { useStored } from "../lib/stored";
import { useCanWrite } from "../live/me";
import { useThreads } from "../live/threads";
import { StatusIcon } from "../thread/StatusIcon";
import { isSettled, standingOf, titleOf } from "../thread/standing";
import { Button } from "../ui/Button";
import { Age } from "../ui/time";
import { flatten, type Node, projectTree } from "./tree";

/** Past these, a project shows only the threads that are at work, unread or open. */
const fewThreads = 8;

const ThreadLink = memo(({ thread, current }: { thread: ThreadSummary; current: boolean }) => (
  <Link href={`/t/${thread.id}`} aria-current={current && "page"} className="nav-line">
    <span className="flex w-4 shrink-0 justify-center">
      <StatusIcon standing={standingOf(thread)} />
    </span>
    <span className={cx("flex-1 truncate", thread.unread && !thread.parentId && "font-medium text-fg")}>
      {titleOf(thread)}
    </span>
    {thread.contest ? <span className="text-faint text-xs">{thread.agent}</span> : <Age time={thread.updatedAt} />}
  </Link>
));

function Branch({ node, current }: { node: Node; current?: string }) {
  // Children are of interest while the family works, or is open.
  const unfolded =
    node.children.length > 0 && flatten(node).some((thread) => thread.id === current || !isSettled(thread));
  return (
    <li>
      <ThreadLink thread={node.thread} current={node.thread.id === current} />
      {unfolded && (
        <ul className="ml-[15.5px] border-edge border-l pl-1">
          {node.children.map((child) => (
            <Branch key={child.thread.id} node={child} current={current} />
          ))}
        </ul>
      )}
    </li>
  );
}

function Project({ path, name, roots, current }: { path: string; name: string; roots: Node[]; current?: string }) {
  const [folded, setFolded] = useStored(`folded.${path}`, false);
  const [all, setAll] = useState(false);
  const canWrite = useCanWrite();
  const matters = (node: Node) =>
    node.thread.unread || flatten(node).some((thread) => thread.id === current || !isSettled(thread));
  const shown = folded ? [] : roots.filter((node, i) => all || i < fewThreads || matters(node));
  const start = () => {
    chooseProject(path);
    runAction("thread.new");
  };
  return (
    <li className="mt-3">
      <div className="group flex items-center">
        <button
          type="button"
          title={path}
          aria-expanded={!folded}
          onClick={() => setFolded(folded ? undefined : true)}
          className="flex h-7 min-w-0 flex-1 items-center gap-1 rounded-md px-2 font-medium text-faint text-xs hover:text-fg max-md:h-10"
        >
          <span className="truncate">{name}</span>
          <ChevronDown className={cx("size-3 transition-transform", folded && "-rotate-90")} />
        </button>
        {canWrite && (
          <Button
            variant="ghost"
            icon={Plus}
            label={`New thread in ${name}`}
            onClick={start}
            className="pointer-fine:opacity-0 focus-visible:opacity-100 group-hover:opacity-100 [&>svg]:size-3.5"
          />
        )}
      </div>
      <ul>
        {shown.map((node) => (
          <Branch key={node.thread.id} node={node} current={current} />
        ))}
      </ul>
      {!folded && (all || shown.length < roots.length) && (
        <button type="button" onClick={() => setAll(!all)} className="nav-line w-full pl-8! text-faint! text-xs">
          {all ? "Show fewer" : `Show ${roots.length - shown.length} more`}
        </button>
      )}
    </li>
  );
}

export function ProjectList() {
  const threads = useThreads();
  const projects = useMemo(() => projectTree(threads), [threads]);
  const [, params] = useRoute("/t/:id");
  return (
    <ul aria-label="Projects">
      {projects.map((project) => (
        <Project key={project.path} {...project} current={params?.id} />
      ))}
    </ul>
  );
}
