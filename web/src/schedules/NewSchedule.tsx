import { useState } from "react";
import { type ApiError, api, ok } from "../api/client";
import type { Schemas } from "../api/types";
import type { Choice } from "../composer/draft";
import { merged, Pickers } from "../composer/Pickers";
import { shortPath } from "../lib/format";
import { agents, me } from "../live/me";
import { useThreads } from "../live/threads";
import { useRead } from "../live/useRead";
import { titleOf } from "../thread/standing";
import { Button } from "../ui/Button";
import { Field, Note, Segments } from "../ui/bits";
import { Dialog } from "../ui/Dialog";
import { Copyable, type Schedule } from "./parts";

const timings = {
  cron: { label: "Cron expression", hint: "Minute, hour, day, month and weekday", type: "text" },
  every: { label: "Interval", hint: "Such as 30m, 6h or 1d, counted from now", type: "text" },
  at: { label: "Time", hint: undefined, type: "datetime-local" },
};

const kinds = [
  ["cron", "Cron"],
  ["every", "Interval"],
  ["at", "Once"],
  ["webhook", "Webhook"],
] as const;

function Secret({ schedule, onClose }: { schedule: Schedule; onClose(): void }) {
  return (
    <Dialog title="Give these to the sender" onClose={onClose} footer={<Button onClick={onClose}>Done</Button>}>
      <Copyable name="Address" text={schedule.url ?? ""} />
      <Copyable name="Secret" text={schedule.secret ?? ""} />
      <Note tone="warn">The secret is not shown again.</Note>
    </Dialog>
  );
}

export function NewSchedule({ onAdded, onClose }: { onAdded(): void; onClose(): void }) {
  const [kind, setKind] = useState<(typeof kinds)[number][0]>("cron");
  const [form, setForm] = useState({
    text: "",
    cron: "0 9 * * mon-fri",
    every: "1h",
    at: "",
    timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
    timeout: "",
    place: "",
  });
  const [chosen, setChosen] = useState<Choice>({});
  const [switches, setSwitches] = useState({ here: false, unattended: false });
  const [sent, setSent] = useState<{ waiting?: boolean; error?: string; made?: Schedule }>({});
  const projects = useRead("projects", () => ok(api.GET("/projects"))).data;
  const threads = [...useThreads().values()];
  const defaults = { agent: agents.use()?.find((agent) => agent.default)?.name, mode: me.use()?.defaultMode };

  // A folder's path begins with a slash, and a thread's id does not.
  const place = form.place || projects?.projects[0]?.path || "";
  const inThread = place !== "" && !place.startsWith("/");
  const zoned = kind === "cron" || kind === "at";
  const bind = (name: keyof typeof form) => ({
    value: form[name],
    onChange: ({ target }: { target: { value: string } }) => setForm({ ...form, [name]: target.value }),
    className: "field",
  });
  const toggle = (name: keyof typeof switches, label: string) => (
    <label className="flex items-center gap-2 max-md:min-h-10">
      <input
        type="checkbox"
        checked={switches[name]}
        onChange={({ target }) => setSwitches({ ...switches, [name]: target.checked })}
      />
      {label}
    </label>
  );

  async function submit() {
    const body: Schemas["NewSchedule"] = {
      ...(kind === "webhook" ? { webhook: true } : { [kind]: form[kind].trim() }),
      ...(inThread ? { threadId: place } : { cwd: place, ...switches, ...chosen }),
      timeZone: zoned ? form.timeZone.trim() : undefined,
      timeout: form.timeout.trim(),
      text: form.text,
    };
    setSent({ waiting: true });
    try {
      const made = await ok(api.POST("/schedules", { body }));
      onAdded();
      if (made.secret) setSent({ made });
      else onClose();
    } catch (error) {
      setSent({ error: (error as ApiError).message });
    }
  }

  if (sent.made) return <Secret schedule={sent.made} onClose={onClose} />;
  return (
    <Dialog
      wide
      title="New schedule"
      onClose={onClose}
      onSubmit={submit}
      footer={
        <>
          {sent.error && (
            <div className="w-full">
              <Note>{sent.error}</Note>
            </div>
          )}
          <Button variant="primary" type="submit" disabled={sent.waiting}>
            Add schedule
          </Button>
        </>
      }
    >
      <Field label="Prompt">
        <textarea required rows={3} {...bind("text")} />
      </Field>
      <div>
        <Segments label="When" value={kind} options={kinds} onChange={setKind} />
      </div>
      {kind === "webhook" ? (
        <p className="text-faint">You get an address and a secret. Each signed body follows the prompt, as data.</p>
      ) : (
        <div className="flex gap-3 max-md:flex-col">
          <Field label={timings[kind].label} hint={timings[kind].hint}>
            <input required type={timings[kind].type} autoCapitalize="off" spellCheck={false} {...bind(kind)} />
          </Field>
          {zoned && (
            <Field label="Time zone">
              <input required list="time-zones" spellCheck={false} {...bind("timeZone")} />
              <datalist id="time-zones">
                {Intl.supportedValuesOf("timeZone").map((zone) => (
                  <option key={zone} value={zone} />
                ))}
              </datalist>
            </Field>
          )}
        </div>
      )}
      <div className="flex gap-3 max-md:flex-col">
        <Field label="Runs in" hint={projects && !place ? "Start a thread in a project first" : undefined}>
          <select required {...bind("place")} value={place}>
            <optgroup label="A new thread each time">
              {projects?.projects.map(({ path }) => (
                <option key={path} value={path}>
                  {shortPath(path, projects.home)}
                </option>
              ))}
            </optgroup>
            <optgroup label="An existing thread">
              {threads.map((thread) => (
                <option key={thread.id} value={thread.id}>
                  {titleOf(thread)}
                </option>
              ))}
            </optgroup>
          </select>
        </Field>
        <Field label="Stop after">
          <input placeholder="Never, or such as 20m" autoCapitalize="off" {...bind("timeout")} />
        </Field>
      </div>
      {!inThread && (
        <div className="flex flex-col md:gap-1.5">
          <div className="-ml-2 flex flex-wrap">
            <Pickers choice={merged(defaults, chosen)} choose={(more) => setChosen(merged(chosen, more))} />
          </div>
          {toggle("unattended", "Deny what would ask, and go on")}
          {toggle("here", "Work in the folder itself, not in a new worktree")}
        </div>
      )}
    </Dialog>
  );
}
