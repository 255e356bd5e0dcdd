import { Archive, CirclePause, Clock, CloudOff, Cog } from "lucide-react";
import { Link } from "wouter";
import { api, ok } from "../api/client";
import type { Schemas, Thread } from "../api/types";
import { ThreadComposer } from "../composer/ThreadComposer";
import { Unsent } from "../composer/Unsent";
import { capital, count, moment } from "../lib/format";
import { useCanWrite } from "../live/me";
import { useThreads } from "../live/threads";
import { usePanel } from "../shell/panel";
import { Button } from "../ui/Button";
import { Note, Spinner } from "../ui/bits";
import { Elapsed } from "../ui/time";
import { attempt } from "../ui/toast";
import { Verdict } from "../ui/Verdict";
import { resume, unarchive } from "./commands";
import { Queue } from "./Queue";
import { RequestCard } from "./RequestCard";
import { StatusIcon } from "./StatusIcon";
import type { Standing } from "./standing";

const operations: Record<string, string> = {
  prepare: "Preparing the workspace",
  revert: "Reverting",
  merge: "Merging",
  publish: "Opening the pull request",
  archive: "Archiving",
  unarchive: "Bringing the workspace back",
  prove: "Proving the change",
};

/** Why the thread does not go on, and what to do about it. */
function Hold({ thread, canWrite }: { thread: Thread; canWrite: boolean }) {
  const { id, limit, attention, removedAt } = thread;
  const act = (label: string, run: () => void) => canWrite && <Button onClick={run}>{label}</Button>;
  if (thread.status === "archived") {
    return (
      <Note tone="plain" icon={Archive} actions={act("Unarchive", () => unarchive(id))}>
        {removedAt
          ? `Removed on ${moment(removedAt)}. It can be brought back until it is deleted for good.`
          : "This thread is archived."}
      </Note>
    );
  }
  if (limit) {
    const goOn =
      limit.kind === "budget"
        ? act("Go on without a budget", () => resume(id, { budget: {} }))
        : act("Try now", () => resume(id));
    return (
      <Note tone="warn" icon={CirclePause} actions={goOn}>
        {limit.message} {limit.until && `It goes on by itself at ${moment(limit.until)}.`}
      </Note>
    );
  }
  if (thread.held && thread.inbox.length > 0) {
    return (
      <Note tone="plain" icon={CirclePause} actions={act("Resume", () => resume(id))}>
        Stopped, with {count(thread.inbox.length, "message")} in the queue.
      </Note>
    );
  }
  return (
    attention && (
      <Note tone="warn" icon={Clock}>
        {attention}
      </Note>
    )
  );
}

const taskStandings: Record<string, Standing> = {
  queued: "waiting",
  running: "running",
  waiting: "waiting",
  blocked: "blocked",
};

function TaskLine({ task }: { task: Schemas["Task"] }) {
  return (
    <li>
      <Link href={`/t/${task.childThreadId}`} className="dock-line pr-3! hover:bg-hover">
        <StatusIcon standing={taskStandings[task.status] ?? "idle"} />
        <span className="shrink-0 text-faint">Task</span>
        <span className="flex-1 truncate">{task.title}</span>
        <span className="shrink-0 text-faint text-xs">
          {task.agent} · <Elapsed since={task.createdAt} />
        </span>
      </Link>
    </li>
  );
}

/** What is under way or waits, between the timeline and the composer. */
function Work({ thread, canWrite }: { thread: Thread; canWrite: boolean }) {
  const [place, go] = usePanel();
  const { id, operation, proof } = thread;
  const stopJob = (job: string) =>
    attempt(ok(api.POST("/threads/{id}/jobs/{job}/stop", { params: { path: { id, job } } })));
  return (
    <ul
      aria-label="Under way"
      className="max-h-46 shrink-0 divide-y overflow-y-auto rounded-xl border bg-sunken empty:hidden"
    >
      {operation && operation !== "prepare" && (
        <li className="dock-line">
          <Spinner className="size-3.5 text-accent" />
          {operations[operation] ?? capital(operation)}
        </li>
      )}
      {proof && thread.status === "idle" && !operation && place?.tab !== "proof" && (
        <li className="dock-line pl-2!">
          <Verdict proof={proof} />
          <span className="flex-1 truncate text-muted">{proof.line.replace(/^[A-Z]+( \(.*?\))?: /, "")}</span>
          <Button variant="ghost" onClick={() => go({ tab: "proof" })}>
            {thread.contest ? "Compare attempts" : "See the proof"}
          </Button>
        </li>
      )}
      {thread.tasks.map((task) => !task.completedAt && <TaskLine key={task.id} task={task} />)}
      {thread.jobs.map((job) => (
        <li key={job.id} className="dock-line">
          <Cog className="size-3.5 text-faint" />
          <span className="shrink-0 text-faint">{capital(job.kind)}</span>
          <span className="flex-1 truncate">{job.title}</span>
          {canWrite && (
            <Button variant="ghost" aria-label={`Stop the job ${job.title}`} onClick={() => stopJob(job.id)}>
              Stop
            </Button>
          )}
        </li>
      ))}
      <Queue thread={thread} canWrite={canWrite} />
    </ul>
  );
}

export function Dock({ thread }: { thread: Thread }) {
  const canWrite = useCanWrite();
  const [request, ...others] = thread.requests;
  const asker = useThreads().get(request?.threadId ?? "");
  const own = request?.threadId === thread.id;
  const source = (
    <span className="flex min-w-0 gap-2 text-faint text-xs">
      {!own && (
        <Link href={`/t/${request?.threadId}`} className="truncate hover:text-fg">
          From the task {asker?.title}
        </Link>
      )}
      {others.length > 0 && <span className="shrink-0">{others.length} more</span>}
    </span>
  );
  return (
    <div className="column flex max-h-[75%] shrink-0 flex-col gap-2 pb-[max(0.5rem,env(safe-area-inset-bottom))] max-md:px-2 md:pb-4">
      <div className="flex min-h-0 flex-col gap-2 overflow-y-auto">
        {thread.unreachable && (
          <Note tone="warn" icon={CloudOff}>
            The runner {thread.runner} is unreachable. The agent may be working on, and the thread catches up when it is
            back.
          </Note>
        )}
        <Hold thread={thread} canWrite={canWrite} />
        <Work thread={thread} canWrite={canWrite} />
        <Unsent threadId={thread.id} />
        {request && (
          <RequestCard key={request.id} request={request} first source={source} planShown={own && !!request.itemId} />
        )}
      </div>
      {canWrite && thread.status !== "archived" && <ThreadComposer thread={thread} />}
    </div>
  );
}
