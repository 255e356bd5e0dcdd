import { CircleAlert } from "lucide-react";
import { type ReactNode, useEffect, useEffectEvent, useState } from "react";
import type { Action } from "../actions/registry";
import { api, ok } from "../api/client";
import type { LogEvent } from "../api/types";
import { cx } from "../lib/cx";
import { baseName, visible } from "../lib/format";
import type { Read } from "../live/useRead";
import { Button } from "../ui/Button";
import { Empty, Spinner } from "../ui/bits";
import type { MenuLine } from "../ui/Menu";

/** A row of controls at the top of a tab, or at its bottom. */
export function Bar({ bottom, children }: { bottom?: boolean; children: ReactNode }) {
  const edge = bottom ? "h-12 gap-2 border-t px-3 max-md:h-14" : "h-10 gap-1 border-b px-2 max-md:h-12";
  return <div className={cx("flex shrink-0 items-center", edge)}>{children}</div>;
}

/** A path whose folders give way before its name does. */
export function Path({ path }: { path: string }) {
  const name = baseName(path);
  return (
    <span title={path} className="flex min-w-0 whitespace-pre">
      <span className="overflow-hidden text-ellipsis text-faint">{visible(path.slice(0, path.lastIndexOf(name)))}</span>
      <span className="max-w-full shrink-0 overflow-hidden text-ellipsis font-medium">{visible(name)}</span>
    </span>
  );
}

export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="flex shrink-0 gap-1.5 text-xs tabular-nums">
      {added > 0 && <span className="text-ok">+{added.toLocaleString("en")}</span>}
      {removed > 0 && <span className="text-bad">−{removed.toLocaleString("en")}</span>}
    </span>
  );
}

/** Fills a pane while something is read, or when that failed. */
export function Pending({ read, what }: { read: Read<unknown>; what: string }) {
  if (!read.error) return <Spinner className="m-auto text-faint" />;
  return (
    <Empty icon={CircleAlert} title={`The ${what} could not be read`}>
      <span className="wrap-anywhere">{read.error.message}</span>
      <Button onClick={read.reload}>Try again</Button>
    </Empty>
  );
}

export const menuLine = (action: (Action & { ready?: boolean }) | false | undefined): MenuLine =>
  action && { label: action.title, icon: action.icon, disabled: action.ready === false, run: action.run };

/** Saves what is at an address, by default under the name that the hub gives it. */
export const download = (href: string, name = "") =>
  Object.assign(document.createElement("a"), { href, download: name }).click();

export const readText = (id: string, path: string) =>
  ok(api.GET("/threads/{id}/files/text", { params: { path: { id }, query: { path } } }));

/** Whether an event says that a thread's files may have changed. */
export const changesFiles = (threadId: string) => (event: LogEvent) =>
  event.threadId === threadId &&
  (event.type === "checkpoint.created" ||
    event.type === "operation.ended" ||
    (event.type === "item.completed" && (event.data.action === "edit" || event.data.action === "command")));

/** For what no event announces, such as a file that was saved in an editor. */
export function useOnFocus(act: () => void) {
  const onFocus = useEffectEvent(act);
  useEffect(() => {
    const listener = () => onFocus();
    addEventListener("focus", listener);
    return () => removeEventListener("focus", listener);
  }, []);
}

/** Runs one command at a time, and keeps why the last one failed. */
export function useCommand() {
  const [state, setState] = useState<{ busy?: boolean; error?: string }>({});
  async function run(work: () => Promise<unknown>) {
    if (state.busy) return;
    setState({ busy: true });
    await work().then(
      () => setState({}),
      (error: Error) => setState({ error: error.message }),
    );
  }
  return { ...state, run };
}
