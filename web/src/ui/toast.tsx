import { CircleAlert, X } from "lucide-react";
import { create } from "zustand";
import { cx } from "../lib/cx";
import { Button } from "./Button";

interface Toast {
  text: string;
  failed?: boolean;
  action?: { label: string; run(): void };
}

const useToasts = create<Toast[]>(() => []);

const dismiss = (gone: Toast) => useToasts.setState((all) => all.filter((shown) => shown !== gone), true);

/** Shows a short message for a few seconds. */
export function toast(text: string, more?: Omit<Toast, "text">) {
  const added = { text, ...more };
  useToasts.setState((all) => [...all.filter((shown) => shown.text !== text).slice(-2), added], true);
  setTimeout(() => dismiss(added), more ? 10_000 : 4000);
}

/** Waits for a command, and shows why if it fails. It then gives undefined. */
export const attempt = <T,>(work: Promise<T>) =>
  work.catch((error: Error) => void toast(error.message, { failed: true }));

/** They are `low` beside the side panel, whose top has the verdict and the controls. */
export function Toasts({ low }: { low: boolean }) {
  return (
    <div
      role="status"
      className={cx(
        "pointer-events-none fixed right-3 z-50 flex flex-col items-end gap-2 max-md:left-3 md:right-5",
        low ? "bottom-[calc(4.25rem+env(safe-area-inset-bottom))]" : "top-14 md:top-16",
      )}
    >
      {useToasts().map((shown) => (
        <div key={shown.text} className="popup pointer-events-auto flex max-w-md items-center gap-2 py-1.5 pr-1.5 pl-3">
          {shown.failed && <CircleAlert className="text-bad" />}
          <span className="line-clamp-6 min-w-0 flex-1 whitespace-pre-wrap wrap-anywhere">{shown.text}</span>
          {shown.action && (
            <Button
              onClick={() => {
                dismiss(shown);
                shown.action?.run();
              }}
            >
              {shown.action.label}
            </Button>
          )}
          <Button variant="ghost" icon={X} label="Dismiss" onClick={() => dismiss(shown)} />
        </div>
      ))}
    </div>
  );
}
