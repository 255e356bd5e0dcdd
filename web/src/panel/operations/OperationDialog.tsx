import type { ReactNode } from "react";
import { capital } from "../../lib/format";
import { Button } from "../../ui/Button";
import { Note, Spinner } from "../../ui/bits";
import { Dialog } from "../../ui/Dialog";
import { Path, useCommand } from "../parts";

interface Props {
  title: string;
  /** On the main button. */
  verb: string;
  disabled?: boolean;
  wide?: boolean;
  work(): Promise<unknown>;
  onClose(): void;
  children: ReactNode;
}

/** A form that sends one command. A refusal shows in it, with all that was typed still there. */
export function OperationDialog({ title, verb, disabled, wide, work, onClose, children }: Props) {
  const { busy, error, run } = useCommand();
  const footer = (
    <>
      <Button disabled={busy} onClick={onClose}>
        Cancel
      </Button>
      <Button type="submit" variant="primary" disabled={disabled} aria-busy={busy} className="max-md:flex-1">
        {busy && <Spinner className="text-on-accent" />}
        {verb}
      </Button>
    </>
  );
  return (
    <Dialog
      title={title}
      wide={wide}
      footer={footer}
      onClose={() => busy || onClose()}
      onSubmit={() => disabled || run(work)}
    >
      {children}
      {error && <Note>{capital(error)}</Note>}
    </Dialog>
  );
}

const mostListed = 100;

/** Files, each with a word on what happens to it. */
export function FileList({ label, files }: { label: string; files: (readonly [path: string, note?: string])[] }) {
  return (
    <ul aria-label={label} className="card shrink-0 divide-y empty:hidden">
      {files.slice(0, mostListed).map(([path, note]) => (
        <li key={path} className="flex h-8 items-center justify-between gap-3 px-3">
          <Path path={path} />
          <span className="shrink-0 text-faint text-xs">{note}</span>
        </li>
      ))}
      {files.length > mostListed && <li className="px-3 py-1.5 text-faint">and {files.length - mostListed} more</li>}
    </ul>
  );
}

export function Tick(props: { label: string; hint: string; checked: boolean; onChange(checked: boolean): void }) {
  return (
    <label className="flex items-start gap-2">
      <input
        type="checkbox"
        className="mt-0.75 size-3.5 shrink-0"
        checked={props.checked}
        onChange={(event) => props.onChange(event.target.checked)}
      />
      <span>
        {props.label}
        <span className="block text-faint text-xs">{props.hint}</span>
      </span>
    </label>
  );
}
