import {
  Brain,
  ChevronRight,
  FileText,
  Globe,
  type LucideIcon,
  Network,
  Pencil,
  Search,
  SquareTerminal,
  Wrench,
} from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { blobUrl } from "../api/client";
import type { Item } from "../api/types";
import { cx } from "../lib/cx";
import { compact } from "../lib/format";
import { Markdown } from "../markdown/Markdown";
import { Spinner } from "../ui/bits";
import { isHuge, useBlob, useBody } from "./body";
import { Diff, diffLines } from "./Diff";

export interface Foldable {
  item: Item;
  open: boolean;
  toggle(): void;
}

interface LineProps {
  icon: LucideIcon;
  open: boolean;
  toggle(): void;
  status?: string;
  children: ReactNode;
}

/** One quiet line that unfolds. */
export function Line({ icon: Icon, open, toggle, status, children }: LineProps) {
  return (
    <button
      type="button"
      aria-expanded={open}
      onClick={toggle}
      className="group flex h-7 max-w-full items-center gap-2 rounded text-left text-faint hover:text-fg max-md:h-9"
    >
      {status === "running" ? <Spinner className="size-3.5" /> : <Icon className="size-3.5" />}
      {children}
      {status === "failed" && <span className="shrink-0 text-bad text-xs">Failed</span>}
      {status === "interrupted" && <span className="shrink-0 text-xs">Stopped</span>}
      <ChevronRight className={cx("-ml-1 size-3.5 opacity-60 transition-transform", open && "rotate-90")} />
    </button>
  );
}

export const Download = ({ item }: { item: Item }) => (
  <a className="text-accent text-xs underline" href={blobUrl(item.blob ?? "")} download={`${item.itemId}.txt`}>
    Download all {compact(item.size ?? 0)} bytes
  </a>
);

const longestOutput = 50_000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's colour codes start with one
const colourCodes = /\x1b\[[\d;?]*[A-Za-z]/g;

function Output({ item }: { item: Item }) {
  const text = useBody(item);
  const given = useBlob(item.inputBlob) ?? (item.input ? JSON.stringify(item.input, null, 2) : "");
  const command = item.action === "command" ? (commandOf(given) ?? item.title) : undefined;
  const input = command ? `$ ${command}` : item.action !== "read" && given;
  return (
    <div className="mb-1.5 ml-5.5 overflow-hidden rounded-lg border bg-sunken text-xs leading-5">
      {input && <Scrolling className="max-h-40 border-b text-fg">{input.slice(0, longestOutput)}</Scrolling>}
      {/* Reversed, so that it stays at its end as output arrives. */}
      <Scrolling className={cx("max-h-64 text-muted", item.status === "running" && "flex flex-col-reverse")}>
        {text.slice(-longestOutput).replace(colourCodes, "").trimEnd() || (item.blob ? "…" : "No output")}
      </Scrolling>
      {(item.size ?? 0) > longestOutput && (
        <p className="border-t px-3 py-1.5">
          <Download item={item} />
        </p>
      )}
    </div>
  );
}

/** A title has only the first line of a command. */
function commandOf(input: string) {
  const { command } = (input.startsWith("{") ? JSON.parse(input) : {}) as { command?: unknown };
  return typeof command === "string" ? command : undefined;
}

export const Scrolling = ({ className, children }: { className: string; children: ReactNode }) => (
  <pre tabIndex={0} className={cx("overflow-y-auto whitespace-pre-wrap px-3 py-2 wrap-anywhere", className)}>
    {children}
  </pre>
);

const icons: Record<string, LucideIcon> = {
  read: FileText,
  edit: Pencil,
  command: SquareTerminal,
  fetch: Globe,
  drover: Network,
};

export function Tool({ item, open, toggle }: Foldable) {
  const live = item.status === "running" && item.action === "command" && !!item.text;
  const icon = /glob|grep|search/i.test(item.tool ?? "") ? Search : (icons[item.action ?? ""] ?? Wrench);
  return (
    <>
      <Line icon={icon} open={open || live} toggle={toggle} status={item.status}>
        <span className={cx("truncate text-muted group-hover:text-fg", item.action !== "other" && "font-mono text-xs")}>
          {item.title || item.tool || item.kind}
        </span>
      </Line>
      {(open || live) && <Output item={item} />}
    </>
  );
}

export function Prose({ item }: { item: Item }) {
  const text = useBody(item);
  return isHuge(item) ? <Download item={item} /> : <Markdown text={text} streaming={item.status === "running"} />;
}

export function Reasoning({ item, open, toggle }: Foldable) {
  const gist = item.text?.trimStart().slice(0, 200).split("\n")[0]?.replaceAll("*", "");
  return (
    <>
      <Line icon={Brain} open={open} toggle={toggle} status={item.status}>
        <span className="shrink-0 text-muted">{item.status === "running" ? "Thinking" : "Thought"}</span>
        {!open && <span className="truncate">{gist}</span>}
      </Line>
      {open && (
        <div className="mb-1.5 ml-5.5 text-muted [&_.markdown]:text-sm">
          <Prose item={item} />
        </div>
      )}
    </>
  );
}

const [fewLines, mostLines] = [9, 500];

export function Edit({ item, open, toggle }: Foldable) {
  const patch = useBody(item);
  const lines = useMemo(() => diffLines(patch), [patch]);
  if (patch && lines.length === 0) return <Tool item={item} open={open} toggle={toggle} />;
  const signs = (sign: string) => lines.filter((line) => line.sign === sign).length;
  const from = Math.max(0, Math.min(lines.findIndex((line) => line.sign !== " ") - 2, lines.length - fewLines));
  return (
    <div className="card my-1.5 overflow-hidden">
      <div className="flex h-8 items-center gap-2 bg-sunken px-3 text-xs max-md:h-10">
        <Pencil className="size-3.5 text-faint" />
        <span className="truncate font-mono">{item.title}</span>
        {signs("+") > 0 && <span className="text-ok tabular-nums">+{signs("+")}</span>}
        {signs("-") > 0 && <span className="text-bad tabular-nums">−{signs("-")}</span>}
        {lines.length > fewLines && (
          <button
            type="button"
            aria-expanded={open}
            onClick={toggle}
            className="ml-auto h-full shrink-0 text-faint hover:text-fg"
          >
            {open ? "Show less" : "Show all"}
          </button>
        )}
      </div>
      {/* A diff that is still to be read has its height already. */}
      <Diff
        lines={open ? lines.slice(0, mostLines) : lines.slice(from, from + fewLines)}
        path={item.title ?? ""}
        className={cx("box-content border-t", item.blob && "min-h-45")}
      />
      {((open && lines.length > mostLines) || isHuge(item)) && (
        <p className="border-t px-3 py-1.5">
          <Download item={item} />
        </p>
      )}
    </div>
  );
}
