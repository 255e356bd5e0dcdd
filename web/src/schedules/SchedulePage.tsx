import { ArrowLeft, Pause, Play, Trash2, Zap } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { api, byId, ok } from "../api/client";
import { Rows } from "../home/ThreadRow";
import { baseName, capital, moment } from "../lib/format";
import { useCanWrite } from "../live/me";
import { useThreads } from "../live/threads";
import { Page, Section } from "../shell/Header";
import { Button } from "../ui/Button";
import { Note } from "../ui/bits";
import { Dialog } from "../ui/Dialog";
import { attempt } from "../ui/toast";
import { Copyable, nextOf, Outcome, type Schedule, type Slot, useSchedules, whenOf } from "./parts";

const causes = { time: undefined, webhook: "Delivery", person: "By hand" };

function SlotRow({ slot }: { slot: Slot }) {
  const detail = slot.note || slot.result;
  const content = (
    <>
      <span className="flex items-center gap-2.5">
        <time dateTime={slot.at} className="font-medium tabular-nums">
          {moment(slot.at)}
        </time>
        <span className="flex-1 text-faint text-xs">{causes[slot.cause]}</span>
        <Outcome slot={slot} />
      </span>
      {detail && <span className="line-clamp-3 whitespace-pre-wrap text-faint wrap-anywhere">{detail}</span>}
    </>
  );
  const line = "flex flex-col gap-0.5 px-3 py-2.5";
  return slot.threadId ? (
    <li className="hover:bg-hover">
      <Link href={`/t/${slot.threadId}`} className={`${line} -outline-offset-2`}>
        {content}
      </Link>
    </li>
  ) : (
    <li className={line}>{content}</li>
  );
}

function Facts({ schedule }: { schedule: Schedule }) {
  const { threadId, createdBy, cwd, here, agent, model, mode, unattended, timeout } = schedule;
  const threads = useThreads();
  const link = (id: string) => (
    <Link href={`/t/${id}`} className="text-accent underline underline-offset-2">
      {threads.get(id)?.title || id}
    </Link>
  );
  const facts: [string, ReactNode][] = [
    ["When", whenOf(schedule)],
    ["Next", nextOf(schedule)],
    ["Runs in", threadId ? link(threadId) : `${here ? "The folder" : "A new worktree of"} ${baseName(cwd ?? "")}`],
    [
      "With",
      [agent, model, mode && capital(mode), unattended && "unattended", timeout && `stops after ${timeout}`]
        .filter(Boolean)
        .join(" · "),
    ],
    ["Made by", createdBy && link(createdBy)],
  ];
  return (
    <dl className="grid grid-cols-[auto_1fr] gap-x-6 gap-y-1.5">
      {facts.map(
        ([name, value]) =>
          value && (
            <div key={name} className="contents">
              <dt className="text-faint">{name}</dt>
              <dd className="wrap-anywhere">{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function Controls({ schedule: { id, pausedBy }, reload }: { schedule: Schedule; reload(): void }) {
  const [removing, setRemoving] = useState(false);
  const post = (verb: "run" | "pause" | "resume") =>
    attempt(ok<unknown>(api.POST(`/schedules/{id}/${verb}`, byId(id)))).then(reload);
  const remove = async () => (await attempt(ok(api.DELETE("/schedules/{id}", byId(id))))) && navigate("/schedules");
  return (
    <div className="flex gap-2">
      <Button icon={Zap} onClick={() => post("run")}>
        Run now
      </Button>
      <Button icon={pausedBy ? Play : Pause} onClick={() => post(pausedBy ? "resume" : "pause")}>
        {pausedBy ? "Resume" : "Pause"}
      </Button>
      <Button variant="danger" icon={Trash2} onClick={() => setRemoving(true)} className="ml-auto">
        Remove
      </Button>
      {removing && (
        <Dialog
          title="Remove this schedule?"
          onClose={() => setRemoving(false)}
          onSubmit={remove}
          footer={
            <Button variant="danger" type="submit">
              Remove
            </Button>
          }
        >
          <p>Its history goes with it. Its threads stay, and work that has started goes on.</p>
        </Dialog>
      )}
    </div>
  );
}

export function SchedulePage({ id }: { id: string }) {
  const { data, error, reload } = useSchedules(`schedule ${id}`, () => ok(api.GET("/schedules/{id}", byId(id))));
  const canWrite = useCanWrite();
  return (
    <Page
      title="Schedule"
      actions={
        <Button variant="ghost" icon={ArrowLeft} onClick={() => navigate("/schedules")}>
          All schedules
        </Button>
      }
    >
      {error && <Note>{error.message}</Note>}
      {data && (
        <>
          <div className="flex flex-col gap-4">
            <h2 className="font-semibold text-xl tracking-tight wrap-anywhere">{data.title}</h2>
            <Facts schedule={data} />
            {data.url && <Copyable name="Address" text={data.url} />}
            {canWrite && <Controls schedule={data} reload={reload} />}
          </div>
          <Section title="Prompt">
            <p tabIndex={0} className="card max-h-60 overflow-y-auto whitespace-pre-wrap px-3 py-2.5 wrap-anywhere">
              {data.text}
            </p>
          </Section>
          <Section title="History">
            {!data.history ? (
              <p className="text-faint">It has not run yet.</p>
            ) : (
              <Rows>
                {data.history.map((slot) => (
                  <SlotRow key={`${slot.id} ${slot.at} ${slot.threadId}`} slot={slot} />
                ))}
              </Rows>
            )}
          </Section>
        </>
      )}
    </Page>
  );
}
