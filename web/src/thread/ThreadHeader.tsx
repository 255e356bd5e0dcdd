import {
  Archive,
  ArchiveRestore,
  ChevronLeft,
  ChevronRight,
  Copy,
  Download,
  Ellipsis,
  FileDiff,
  FolderTree,
  type LucideIcon,
  PanelRight,
  Pencil,
  Play,
  Search,
  ShieldCheck,
  Square,
  SquareTerminal,
  Trash2,
} from "lucide-react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";
import { type Action, runAction, useActions } from "../actions/registry";
import { routeUrl } from "../api/client";
import type { Thread } from "../api/types";
import { baseName } from "../lib/format";
import { usePhone } from "../lib/media";
import { useCanWrite } from "../live/me";
import { useThreads } from "../live/threads";
import { usePanelActions } from "../panel/actions";
import { Header } from "../shell/Header";
import { type PanelTab, usePanel } from "../shell/panel";
import { askText } from "../ui/askText";
import { Button } from "../ui/Button";
import { copy } from "../ui/Copy";
import { Menu } from "../ui/Menu";
import { attempt, toast } from "../ui/toast";
import { archive, edit, remove, resume, stop, unarchive } from "./commands";
import { Meter } from "./Meter";
import { isSettled, titleOf } from "./standing";

const tabs: { tab: PanelTab; title: string; icon: LucideIcon; writes?: boolean }[] = [
  { tab: "changes", title: "Changes", icon: FileDiff },
  { tab: "proof", title: "Proof", icon: ShieldCheck },
  { tab: "terminal", title: "Terminal", icon: SquareTerminal, writes: true },
  { tab: "files", title: "Files", icon: FolderTree, writes: true },
];

const quoted = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export function ThreadHeader({ thread }: { thread: Thread }) {
  const { id, parentId } = thread;
  const [place, go] = usePanel();
  const canWrite = useCanWrite();
  const phone = usePhone();
  const parent = useThreads().get(parentId ?? "");
  const archived = thread.status === "archived";

  async function rename() {
    const title = await askText({ title: "Rename the thread", label: "Title", text: thread.title, maxLength: 200 });
    if (title) await attempt(edit(id, { title }));
  }
  const copying = (text: string) => async () => (await copy(text)) && toast("Copied");
  const panel: Action[] = tabs
    .filter(({ writes }) => canWrite || !writes)
    .map(({ tab, title, icon }) => ({
      id: `panel.${tab}`,
      title,
      icon,
      run: () => go(place?.tab === tab ? undefined : { tab }),
    }));
  const listed = [
    canWrite && { id: "thread.rename", title: "Rename", icon: Pencil, run: rename },
    !!thread.branch && {
      id: "thread.copyBranch",
      title: "Copy the branch name",
      icon: Copy,
      run: copying(thread.branch),
    },
    thread.continue && {
      id: "thread.copyCommand",
      title: "Copy the command to go on in a terminal",
      icon: Copy,
      run: copying(`cd ${quoted(thread.cwd)} && ${thread.continue.map(quoted).join(" ")}`),
    },
    {
      id: "thread.export",
      title: "Export as Markdown",
      icon: Download,
      run: () =>
        Object.assign(document.createElement("a"), {
          href: routeUrl(`/threads/${id}/export?format=markdown`),
          download: `${id}.md`,
        }).click(),
    },
    canWrite && !archived && { id: "thread.archive", title: "Archive", icon: Archive, run: () => archive(id) },
    canWrite &&
      archived && { id: "thread.unarchive", title: "Unarchive", icon: ArchiveRestore, run: () => unarchive(id) },
    canWrite && !thread.removedAt && { id: "thread.remove", title: "Remove", icon: Trash2, run: () => remove(id) },
  ].filter((action) => !!action);
  usePanelActions(thread, place, go);
  useActions([
    canWrite && !isSettled(thread) && { id: "thread.stop", title: "Stop", icon: Square, run: () => stop(id) },
    canWrite && thread.held && { id: "thread.resume", title: "Resume", icon: Play, run: () => resume(id) },
    ...panel,
    {
      id: "panel.toggle",
      title: "Show or hide the side panel",
      icon: PanelRight,
      run: () => go(place ? undefined : { tab: "changes" }),
    },
    ...listed,
  ]);
  const line = ({ id, title, icon, run }: Action) => ({ label: title, icon, run, danger: id === "thread.remove" });

  return (
    <Header>
      <Button
        variant="ghost"
        icon={ChevronLeft}
        label="Back"
        className="-ml-2.5 md:hidden [&>svg]:size-5"
        onClick={() => navigate(parentId ? `/t/${parentId}` : "/")}
      />
      <div className="flex min-w-0 flex-1 items-center gap-x-1.5 max-md:flex-col max-md:items-stretch">
        <span className="flex min-w-0 shrink-[3] items-center gap-1.5 text-faint max-md:order-last max-md:gap-2.5 max-md:text-xs md:@max-xl:hidden">
          {parentId ? (
            <Link href={`/t/${parentId}`} className="truncate hover:text-fg">
              {parent ? titleOf(parent) : "Parent thread"}
            </Link>
          ) : (
            <span className="truncate" title={thread.branch}>
              {baseName(thread.project)}
            </span>
          )}
          {phone ? <Meter thread={thread} /> : <ChevronRight className="size-3" />}
        </span>
        <h1 className="truncate font-medium">{titleOf(thread)}</h1>
      </div>
      {!phone && (
        <span className="mx-2">
          <Meter thread={thread} />
        </span>
      )}
      {!place &&
        panel
          .slice(0, phone ? 1 : undefined)
          .map(({ id, title, icon, run }) => (
            <Button key={id} variant="ghost" icon={icon} label={title} onClick={run} />
          ))}
      <Menu
        align="end"
        trigger={<Button variant="ghost" icon={Ellipsis} label="More actions" />}
        lines={[
          ...(phone ? [...panel.slice(1).map(line), "-"] : []),
          { label: "Find in thread", icon: Search, run: () => setTimeout(runAction, 50, "thread.find") },
          ...listed.map(line),
        ]}
      />
    </Header>
  );
}
