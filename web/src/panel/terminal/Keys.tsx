import { ArrowDown, ArrowLeft, ArrowRight, ArrowUp } from "lucide-react";
import type { ReactNode } from "react";

/** What Ctrl makes of a character. */
export const withControl = (text: string) =>
  /^[ @-_a-z]$/.test(text) ? String.fromCharCode(text.charCodeAt(0) & 0x1f) : text;

const keys: [name: string, text: string, face?: ReactNode][] = [
  ["Esc", "\x1b"],
  ["Tab", "\t"],
  ["Ctrl+C", "\x03", "^C"],
  ["Left", "\x1b[D", <ArrowLeft key="" />],
  ["Down", "\x1b[B", <ArrowDown key="" />],
  ["Up", "\x1b[A", <ArrowUp key="" />],
  ["Right", "\x1b[C", <ArrowRight key="" />],
  ["|", "|"],
  ["~", "~"],
  ["/", "/"],
  ["-", "-"],
  ["Home", "\x1b[H"],
  ["End", "\x1b[F"],
];

const look =
  "flex h-10 min-w-10 shrink-0 items-center justify-center rounded-md border border-edge bg-raised px-1.5 font-medium text-xs shadow-card active:bg-active aria-pressed:border-accent aria-pressed:bg-accent-soft aria-pressed:text-accent";

interface Props {
  /** Ctrl is down for the next character. */
  control: boolean;
  onControl(): void;
  onKey(text: string): void;
}

/** The keys that a phone's keyboard lacks. */
export function Keys({ control, onControl, onKey }: Props) {
  return (
    <div
      role="toolbar"
      aria-label="More keys"
      // The terminal keeps the focus, so that the phone's own keyboard stays up.
      onMouseDown={(event) => event.preventDefault()}
      className="flex shrink-0 gap-1 overflow-x-auto border-t bg-sunken p-1.5 [scrollbar-width:none]"
    >
      <button type="button" aria-pressed={control} onClick={onControl} className={look}>
        Ctrl
      </button>
      {keys.map(([name, text, face]) => (
        <button key={name} type="button" aria-label={name} onClick={() => onKey(text)} className={look}>
          {face ?? name}
        </button>
      ))}
    </div>
  );
}
