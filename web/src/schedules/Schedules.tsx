import { CalendarClock, CirclePause, Clock, Plus, Repeat, Webhook } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import { useActions } from "../actions/registry";
import { api, ok } from "../api/client";
import { Rows } from "../home/ThreadRow";
import { baseName } from "../lib/format";
import { useCanWrite } from "../live/me";
import { Page } from "../shell/Header";
import { Button } from "../ui/Button";
import { Empty, Note } from "../ui/bits";
import { NewSchedule } from "./NewSchedule";
import { nextOf, Outcome, type Schedule, useSchedules, whenOf } from "./parts";
import { SchedulePage } from "./SchedulePage";

function iconOf({ pausedBy, webhook, at }: Schedule) {
  if (pausedBy) return CirclePause;
  if (webhook) return Webhook;
  return at ? Clock : Repeat;
}

function Row({ schedule }: { schedule: Schedule }) {
  const Icon = iconOf(schedule);
  const place = schedule.cwd ? baseName(schedule.cwd) : "in a thread";
  return (
    <li className="hover:bg-hover">
      <Link href={`/schedules/${schedule.id}`} className="flex gap-2.5 px-3 py-2.5 -outline-offset-2">
        <Icon className="mt-0.5 text-faint" />
        <span className="flex min-w-0 flex-1 flex-col gap-0.5">
          <span className="flex items-center justify-between gap-2.5">
            <span className="truncate font-medium">{schedule.title}</span>
            {schedule.last && <Outcome slot={schedule.last} />}
          </span>
          <span className="flex justify-between gap-x-2.5 text-faint max-md:flex-col">
            <span className="truncate">
              {[whenOf(schedule), place, schedule.createdBy && "made by an agent"].filter(Boolean).join(" · ")}
            </span>
            <span className="shrink-0 tabular-nums">
              {schedule.next && "Next: "}
              {nextOf(schedule)}
            </span>
          </span>
        </span>
      </Link>
    </li>
  );
}

function List() {
  const { data, error, reload } = useSchedules("schedules", () => ok(api.GET("/schedules")));
  const [adding, setAdding] = useState(false);
  const canWrite = useCanWrite();
  const add = () => setAdding(true);
  useActions([canWrite && { id: "schedule.new", title: "New schedule", icon: CalendarClock, run: add }]);
  return (
    <Page
      title="Schedules"
      actions={
        canWrite && (
          <Button variant="primary" icon={Plus} onClick={add} className="max-md:mr-2">
            New schedule
          </Button>
        )
      }
    >
      {error && <Note>{error.message}</Note>}
      {data?.schedules.length === 0 && (
        <Empty icon={CalendarClock} title="No schedules">
          A schedule sends a prompt at set times, or whenever a signed webhook arrives.
        </Empty>
      )}
      {data && data.schedules.length > 0 && (
        <Rows>
          {data.schedules.map((schedule) => (
            <Row key={schedule.id} schedule={schedule} />
          ))}
        </Rows>
      )}
      {adding && <NewSchedule onAdded={reload} onClose={() => setAdding(false)} />}
    </Page>
  );
}

export const Schedules = ({ id }: { id?: string }) => (id ? <SchedulePage id={id} /> : <List />);
