import { Check, CheckCheck, ChevronLeft } from "lucide-react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { api, byId, ok } from "../api/client";
import type { Request, ThreadSummary } from "../api/types";
import { NewThread } from "../composer/NewThread";
import { Unsent } from "../composer/Unsent";
import { count, unmarked } from "../lib/format";
import { usePhone, useTouch } from "../lib/media";
import { useConnection } from "../live/feed";
import { agents, useCanWrite } from "../live/me";
import { requests, threads, useThreads } from "../live/threads";
import { useRead } from "../live/useRead";
import { Header, Page, Section } from "../shell/Header";
import { newestFirst } from "../shell/tree";
import { edit } from "../thread/commands";
import { RequestCard } from "../thread/RequestCard";
import { isSettled, needsLook, titleOf } from "../thread/standing";
import { Button } from "../ui/Button";
import { Note } from "../ui/bits";
import { lazily } from "../ui/lazily";
import { attempt } from "../ui/toast";
import { Rows, ThreadRow } from "./ThreadRow";

const FirstUse = lazily(async () => (await import("./FirstUse")).FirstUse);

/** Only so many rows read their thread, for the line that says how it ended. */
const mostDetailed = 12;

const useProjects = () => useRead(useCanWrite() ? "projects" : null, () => ok(api.GET("/projects")));

function Finished({ thread, detailed }: { thread: ThreadSummary; detailed: boolean }) {
  const { data } = useRead(detailed ? `${thread.id} ${thread.updatedAt}` : null, () =>
    ok(api.GET("/threads/{id}", byId(thread.id))),
  );
  const said = data?.runs.at(-1)?.error ?? unmarked(data?.result.slice(0, 400) ?? "").split("\n\n")[0];
  return <ThreadRow thread={thread} detail={detailed ? said : undefined} />;
}

function Asking({ request, first }: { request: Request; first: boolean }) {
  const thread = useThreads().get(request.threadId);
  const source = (
    <Link href={`/t/${request.threadId}`} className="max-w-full truncate text-faint hover:text-fg hover:underline">
      {thread ? titleOf(thread) : "Open the thread"}
    </Link>
  );
  return <RequestCard request={request} first={first} source={source} />;
}

function Overview({ all, asked }: { all: ThreadSummary[]; asked: Request[] }) {
  const canWrite = useCanWrite();
  const roots = all.filter((thread) => !thread.parentId);
  const wanted = all.filter(needsLook);
  const stuck = wanted.filter((thread) => !isSettled(thread));
  const failed = wanted.filter((thread) => isSettled(thread) && thread.lastRun === "failed");
  const finished = wanted.filter((thread) => isSettled(thread) && thread.lastRun !== "failed");
  const running = roots.filter((thread) => !isSettled(thread) && !needsLook(thread) && thread.status !== "blocked");
  const recent = roots.filter((thread) => isSettled(thread) && !needsLook(thread));
  recent.sort((a, b) => Date.parse(b.updatedAt) - Date.parse(a.updatedAt));
  const needs = asked.length + stuck.length + failed.length;
  const tasksOf = ({ id }: ThreadSummary) =>
    all.filter((thread) => thread.parentId === id && !isSettled(thread)).length;
  const markSeen = () => attempt(Promise.all(finished.map(({ id }) => edit(id, { seen: true }))));

  return (
    <>
      {needs > 0 && (
        <Section title="Needs you" count={needs}>
          {asked.map((request, i) => (
            <Asking key={request.id} request={request} first={i === 0} />
          ))}
          {needs > asked.length && (
            <Rows>
              {stuck.map((thread) => (
                <ThreadRow key={thread.id} thread={thread} detail={thread.limit?.message ?? thread.attention} />
              ))}
              {failed.map((thread, i) => (
                <Finished key={thread.id} thread={thread} detailed={i < mostDetailed} />
              ))}
            </Rows>
          )}
        </Section>
      )}
      {finished.length > 0 && (
        <Section
          title="Ready to review"
          count={finished.length}
          actions={
            canWrite && (
              <Button variant="ghost" icon={CheckCheck} onClick={markSeen} className="font-normal">
                Mark as seen
              </Button>
            )
          }
        >
          <Rows>
            {finished.map((thread, i) => (
              <Finished key={thread.id} thread={thread} detailed={i < mostDetailed} />
            ))}
          </Rows>
        </Section>
      )}
      {needs + finished.length === 0 && (
        <p className="flex items-center gap-2 text-faint">
          <Check className="text-ok" />
          Nothing needs you.
        </p>
      )}
      {running.length > 0 && (
        <Section title="Running" count={running.length}>
          <Rows>
            {running.map((thread) => (
              <ThreadRow
                key={thread.id}
                thread={thread}
                detail={tasksOf(thread) ? `${count(tasksOf(thread), "task")} under way` : undefined}
              />
            ))}
          </Rows>
        </Section>
      )}
      {recent.length > 0 && (
        <Section title="Recent">
          <Rows>
            {recent.slice(0, 5).map((thread) => (
              <ThreadRow key={thread.id} thread={thread} />
            ))}
          </Rows>
        </Section>
      )}
    </>
  );
}

export function Home() {
  const phone = usePhone();
  const offline = useConnection() === "offline";
  const touch = useTouch();
  const canWrite = useCanWrite();
  const { data: projects, reload } = useProjects();
  const { value: known } = threads.use();
  const { value: asked } = requests.use();
  const noAgent = agents.use((all) => all?.every((agent) => agent.problem));
  const status = useRead(
    "status",
    () => ok(api.GET("/status")),
    (event) => event.type === "run.ended",
  ).data;

  return (
    <Page title="Home">
      {status?.problems?.map((problem) => (
        <Note key={problem}>{problem}</Note>
      ))}
      {canWrite && known?.size === 0 && (
        <div className="md:mt-6">
          <h2 className="font-semibold text-xl tracking-tight">Welcome to Drover</h2>
          <p className="mt-1 text-base text-muted">
            Give an agent a task, and walk away. Whatever needs you will show up here.
          </p>
          {phone && (
            <Button variant="primary" onClick={() => navigate("/new")} className="mt-4">
              Start a thread
            </Button>
          )}
        </div>
      )}
      {canWrite && (known || offline) && !phone && (
        <div className="-mb-2">
          <NewThread projects={projects} focused={!touch} />
        </div>
      )}
      <Unsent />
      {canWrite && known && (known.size === 0 || noAgent) && <FirstUse projects={projects} onLooked={reload} />}
      {known && asked && known.size > 0 && <Overview all={[...known.values()].sort(newestFirst)} asked={asked} />}
    </Page>
  );
}

/** On a phone the composer has a page of its own, and sits on the keyboard. */
export function NewPage() {
  return (
    <>
      <Header>
        <Button
          variant="ghost"
          icon={ChevronLeft}
          label="Back"
          className="-ml-2.5 [&>svg]:size-5"
          onClick={() => navigate("/")}
        />
        <h1 className="font-semibold text-lg">New thread</h1>
      </Header>
      <div className="flex min-h-0 flex-1 flex-col justify-end gap-2 p-2 pb-[max(0.5rem,env(safe-area-inset-bottom))]">
        <p className="m-auto min-h-0 overflow-hidden font-semibold text-xl tracking-tight">What should be done?</p>
        <Unsent />
        <NewThread projects={useProjects().data} focused />
      </div>
    </>
  );
}
