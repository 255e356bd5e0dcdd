import {
  Bot,
  Circle,
  CircleCheck,
  CircleDot,
  CornerDownRight,
  Info,
  ListChecks,
  Map as MapIcon,
  TriangleAlert,
} from "lucide-react";
import type { Item, Schemas } from "../api/types";
import { Attachments } from "../composer/Attachments";
import { cx } from "../lib/cx";
import { Badge } from "../ui/bits";
import { useBody } from "./body";
import { isEdit } from "./rows";
import { Edit, type Foldable, Line, Prose, Reasoning, Tool } from "./Step";

export const senders: Record<string, string> = {
  task: "Result of a task",
  proof: "From the proof",
  recovery: "From Drover",
  schedule: "From a schedule",
  outside: "From outside",
};

function Prompt({ item, open, toggle }: Foldable) {
  const text = useBody(item);
  const long = text.length > 1200 || text.split("\n", 16).length > 15;
  return (
    <div className="flex flex-col items-end gap-1.5 pt-4 pb-3">
      {item.attachments && <Attachments list={item.attachments} />}
      {text && (
        <div className="max-w-[85%] rounded-xl bg-active px-3.5 py-2 text-base">
          <p className={cx("whitespace-pre-wrap wrap-anywhere", long && !open && "line-clamp-10")}>
            {open ? text : text.slice(0, 4000)}
          </p>
          {long && (
            <button type="button" aria-expanded={open} onClick={toggle} className="mt-1 font-medium text-muted text-sm">
              {open ? "Show less" : "Show all"}
            </button>
          )}
        </div>
      )}
    </div>
  );
}

/** Input that no person wrote. */
function Delivered({ item, open, toggle }: Foldable) {
  const text = useBody(item);
  return (
    <div className="pt-2">
      <Line icon={CornerDownRight} open={open} toggle={toggle}>
        <span className="shrink-0 text-muted">{senders[item.from ?? ""] ?? `From ${item.from}`}</span>
        {!open && <span className="truncate">{text.slice(0, 200)}</span>}
      </Line>
      {open && <p className="mb-1.5 ml-5.5 whitespace-pre-wrap text-muted wrap-anywhere">{text}</p>}
    </div>
  );
}

function Subagent({ item, open, toggle }: Foldable) {
  return (
    <>
      <Line icon={Bot} open={open} toggle={toggle} status={item.status}>
        <span className="shrink-0 text-muted">Subagent</span>
        <span className="truncate text-fg">{item.title}</span>
        {item.model && <Badge>{[item.model, item.effort].filter(Boolean).join(" · ")}</Badge>}
      </Line>
      {open && (item.text || item.blob) && (
        <div className="mb-1.5 ml-5.5 rounded-lg border bg-sunken px-3 py-2 [&_.markdown]:text-sm">
          <Prose item={item} />
        </div>
      )}
    </>
  );
}

const marks = {
  pending: <Circle role="img" aria-label="To do" className="mt-0.5 text-edge" />,
  in_progress: <CircleDot role="img" aria-label="Under way" className="mt-0.5 text-accent" />,
  completed: <CircleCheck role="img" aria-label="Done" className="mt-0.5 text-faint" />,
};

function Checklist({ steps }: { steps: Schemas["Step"][] }) {
  return (
    <div className="card my-1.5 px-3 py-2.5">
      <p className="mb-1.5 flex items-center gap-2 font-medium">
        <ListChecks className="text-faint" />
        To do
        <span className="font-normal text-faint tabular-nums">
          {steps.filter((step) => step.status === "completed").length} of {steps.length}
        </span>
      </p>
      <ul>
        {steps.map((step, i) => (
          <li key={i} className={cx("flex gap-2 py-0.5 wrap-anywhere", step.status === "completed" && "text-faint")}>
            {marks[step.status]}
            {step.text}
          </li>
        ))}
      </ul>
    </div>
  );
}

function Plan({ item }: { item: Item }) {
  return (
    <div className="card my-1.5 overflow-hidden">
      <p className="flex h-8 items-center gap-2 border-b bg-sunken px-4 font-medium">
        <MapIcon className="size-3.5 text-faint" />
        Plan
        {item.status === "failed" && <span className="font-normal text-faint">not accepted</span>}
      </p>
      <div className="px-4 py-3">
        <Prose item={item} />
      </div>
    </div>
  );
}

function Notice({ item }: { item: Item }) {
  const warns = item.status === "failed";
  const Icon = warns ? TriangleAlert : Info;
  return (
    <p className="flex gap-2 whitespace-pre-wrap py-1 text-faint wrap-anywhere">
      <Icon className={cx("mt-[3px] size-3.5", warns && "text-warn")} />
      {[item.title, useBody(item)].filter(Boolean).join("\n")}
    </p>
  );
}

export function ItemView(props: Foldable) {
  const { item } = props;
  switch (item.kind) {
    case "message":
      if (item.from) return item.from === "user" ? <Prompt {...props} /> : <Delivered {...props} />;
      return (
        <div className="py-1.5">
          <Prose item={item} />
        </div>
      );
    case "reasoning":
      return <Reasoning {...props} />;
    case "tool":
      return isEdit(item) ? <Edit {...props} /> : <Tool {...props} />;
    case "subagent":
      return <Subagent {...props} />;
    case "plan":
      return item.steps ? <Checklist steps={item.steps} /> : <Plan item={item} />;
    default:
      return <Notice item={item} />;
  }
}
