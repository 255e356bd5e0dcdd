import { useEffect } from "react";
import type { LogEvent, Schemas } from "../api/types";
import { capital, moment } from "../lib/format";
import { useRead } from "../live/useRead";
import { Badge, type Tone } from "../ui/bits";
import { Copy } from "../ui/Copy";

export type Schedule = Schemas["Schedule"];
export type Slot = Schemas["Slot"];

/** Reads again when a thread changes, and now and then: a skipped slot or another device's change has no event. */
export function useSchedules<T>(key: string, read: () => Promise<T>) {
  const result = useRead(key, read, (event: LogEvent) => event.type === "thread.status");
  const { reload } = result;
  useEffect(() => {
    const timer = setInterval(() => document.hidden || reload(), 15_000);
    return () => clearInterval(timer);
  }, [reload]);
  return result;
}

export function whenOf({ cron, timeZone, every, at }: Schedule) {
  if (cron) return [cron, timeZone].filter(Boolean).join(" · ");
  if (every) return `Every ${every}`;
  return at ? `Once, ${moment(at)}` : "Webhook";
}

export function nextOf({ pausedBy, next, webhook }: Schedule) {
  if (pausedBy) return "Paused";
  if (next) return moment(next);
  return webhook ? "On delivery" : "Done";
}

const tones: Partial<Record<Slot["status"], Tone>> = {
  completed: "ok",
  blocked: "warn",
  interrupted: "warn",
  skipped: "warn",
  missed: "warn",
  empty: "bad",
  failed: "bad",
};

const names: Partial<Record<Slot["status"], string>> = { empty: "No output", blocked: "Needs you" };

export const Outcome = ({ slot: { status, count = 0 } }: { slot: Slot }) => (
  <Badge tone={tones[status]}>
    {names[status] ?? capital(status)}
    {count > 1 && ` ×${count}`}
  </Badge>
);

/** A value to give to a webhook's sender. */
export function Copyable({ name, text }: { name: string; text: string }) {
  return (
    <div className="flex flex-col gap-1">
      <span className="font-medium text-muted text-xs">{name}</span>
      <div className="flex items-center gap-1">
        <input
          aria-label={name}
          readOnly
          value={text}
          onFocus={({ target }) => target.select()}
          className="field font-mono md:text-xs"
        />
        <Copy text={text} label={`Copy the ${name.toLowerCase()}`} />
      </div>
    </div>
  );
}
