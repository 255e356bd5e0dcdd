import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { cx } from "../lib/cx";

const tones = {
  plain: "bg-active text-muted",
  accent: "bg-accent-soft text-accent",
  ok: "bg-ok-soft text-ok",
  warn: "bg-warn-soft text-warn",
  bad: "bg-bad-soft text-bad",
};

export type Tone = keyof typeof tones;

export function Badge({ tone = "plain", title, children }: { tone?: Tone; title?: string; children: ReactNode }) {
  return (
    <span
      title={title}
      className={cx(
        "inline-flex h-5 shrink-0 items-center gap-1 whitespace-nowrap rounded px-1.5 font-medium text-xs [&>svg]:size-3.5",
        tones[tone],
      )}
    >
      {children}
    </span>
  );
}

export const Spinner = ({ className }: { className?: string }) => (
  <LoaderCircle className={cx("motion-safe:animate-spin", className ?? "text-faint")} />
);

/** Fills a pane that has nothing to show. */
export function Empty({ icon: Icon, title, children }: { icon: LucideIcon; title: string; children?: ReactNode }) {
  return (
    <div className="m-auto flex max-w-sm flex-col items-center gap-1.5 px-6 py-12 text-center">
      <Icon className="mb-1.5 size-6 stroke-[1.5] text-faint" />
      <p className="font-medium text-base">{title}</p>
      <div className="flex flex-col items-center gap-3 text-faint">{children}</div>
    </div>
  );
}

interface NoteProps {
  tone?: Tone;
  icon?: LucideIcon;
  children: ReactNode;
  actions?: ReactNode;
}

/** A message in the flow of a page; by default an error. */
export function Note({ tone = "bad", icon: Icon = CircleAlert, children, actions }: NoteProps) {
  return (
    <div
      role={tone === "bad" ? "alert" : undefined}
      className={cx("flex flex-wrap items-center gap-x-2 gap-y-1 rounded-lg px-3 py-1.5", tones[tone])}
    >
      <div className="flex min-w-0 flex-1 basis-52 gap-2 py-1">
        <Icon className="mt-0.5" />
        <div className="min-w-0 whitespace-pre-wrap text-fg wrap-anywhere">{children}</div>
      </div>
      {actions && <div className="ml-auto flex gap-1.5 text-fg">{actions}</div>}
    </div>
  );
}

/** A label above a control, which takes the class "field". */
export function Field({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: the control is the child
    <label className="flex min-w-0 flex-1 flex-col gap-1">
      <span className="font-medium text-muted text-xs">{label}</span>
      {children}
      {hint && <span className="text-faint text-xs">{hint}</span>}
    </label>
  );
}

interface SegmentsProps<T> {
  label: string;
  value: T;
  options: readonly (readonly [value: T, label: string])[];
  onChange(value: NoInfer<T>): void;
}

/** A choice among a few, all in view. */
export function Segments<T extends string | number>({ label, value, options, onChange }: SegmentsProps<T>) {
  return (
    <fieldset aria-label={label} className="inline-flex shrink-0 rounded-md bg-hover p-0.5">
      {options.map(([option, text]) => (
        <button
          key={option}
          type="button"
          aria-pressed={option === value}
          onClick={() => onChange(option)}
          className="h-6 rounded-[5px] px-2.5 font-medium text-muted aria-pressed:bg-raised aria-pressed:text-fg aria-pressed:shadow-card aria-pressed:ring-1 aria-pressed:ring-edge max-md:h-9"
        >
          {text}
        </button>
      ))}
    </fieldset>
  );
}
