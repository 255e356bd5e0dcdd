import {
  Columns2,
  Download,
  Ellipsis,
  FileDiff,
  FoldVertical,
  ListTree,
  RefreshCw,
  UnfoldVertical,
} from "lucide-react";
import { useEffect, useMemo, useRef, useState } from "react";
import { useActions } from "../../actions/registry";
import { routeUrl } from "../../api/client";
import { count } from "../../lib/format";
import { usePhone } from "../../lib/media";
import { useStored } from "../../lib/stored";
import { useCanWrite } from "../../live/me";
import type { PanelProps } from "../../shell/panel";
import { Button } from "../../ui/Button";
import { Empty } from "../../ui/bits";
import { Dialog } from "../../ui/Dialog";
import { Menu } from "../../ui/Menu";
import { attempt, toast } from "../../ui/toast";
import { useOperations } from "../actions";
import { Bar, Counts, download, menuLine, Pending } from "../parts";
import { useProof, useWantedSite } from "../proof/useProof";
import { ChangeTree } from "./ChangeTree";
import { DiffList, type DiffListHandle } from "./DiffList";
import { useDrafts } from "./drafts";
import { Footer } from "./Footer";
import { useGaps } from "./gaps";
import type { Hunk } from "./patch";
import { rowsOf } from "./rows";
import { ScopeMenu } from "./ScopeMenu";
import { type DiffFile, type Scope, useDiff } from "./useDiff";
import { useViewed } from "./viewed";

const keysHint = ["-", "In the diff: ↑ ↓ line, C comment, V viewed, N P file"];

export function Changes(props: PanelProps) {
  const { thread, place, go } = props;
  const [branch, setBranch] = useState(false);
  const scope: Scope = place.run ? { run: place.run } : { branch: branch || undefined };
  function choose(next: Scope) {
    setBranch(!!next.branch);
    go({ tab: "changes", run: next.run });
  }
  const [split, setSplit] = useStored("splitDiff", false);
  const [sheet, setSheet] = useState(false);
  const phone = usePhone();
  const canWrite = useCanWrite();
  const inUse = canWrite && thread.status !== "archived";
  const diff = useDiff(thread.id, scope);
  const [files, openGap] = useGaps(thread.id, diff.data);
  // Until someone chooses, a few files need no tree.
  const [tree, setTree] = useStored("changeTree", (files?.length ?? 0) > 3);
  const [viewed, toggleViewed] = useViewed(thread.id, files, diff.want);
  const drafts = useDrafts(thread.id);
  const { data: proof, reload: reloadProof } = useProof(thread);
  /** What was opened or folded by hand. Otherwise a file is open until it is viewed. */
  const [folds, setFolds] = useState<ReadonlyMap<string, boolean>>(new Map());
  const [current, setCurrent] = useState<string>();
  const list = useRef<DiffListHandle>(null);

  const sideBySide = split && !phone;
  const rows = useMemo(() => {
    // A site's line is that of the proven files, which one run's diff need not end in.
    const sites = proof && !proof.stale && !place.run ? proof.sites.filter(({ status }) => status !== "exempt") : [];
    const isOpen = ({ path }: DiffFile) => folds.get(path) ?? !viewed.has(path);
    return rowsOf(files ?? [], { split: sideBySide, drafts, sites, isOpen });
  }, [files, sideBySide, drafts, proof, place.run, folds, viewed]);

  const fold = (path: string, open?: boolean) =>
    setFolds(
      (all) => new Map(open === undefined ? [...all].filter(([other]) => other !== path) : [...all, [path, open]]),
    );

  const loaded = files !== undefined;
  useEffect(() => {
    if (loaded && place.path) list.current?.show(place.path);
  }, [loaded, place.path]);
  const site = useWantedSite();
  useEffect(() => {
    const header = site && rows.find((row) => row.kind === "file" && row.key === site.file);
    if (header?.kind !== "file" || !proof) return;
    if (!header.open) return fold(header.key, true);
    if (!header.file.patch) return; // it is being read
    list.current?.show(header.key, site?.id);
    useWantedSite.setState(null, true);
  });
  useEffect(() => () => useWantedSite.setState(null, true), []);

  const readFile = ({ path }: DiffFile) => go({ tab: "files", path });
  async function showGap(file: DiffFile, hunk: Hunk) {
    if ((await attempt(openGap(file, hunk))) !== false) return;
    const action = { label: "Read the file", run: () => readFile(file) };
    toast("Those lines cannot be shown here: the file may have changed since this diff.", { action });
  }
  function refresh() {
    diff.reload();
    reloadProof();
  }
  const anyOpen = rows.some((row) => row.kind === "file" && row.open);
  const some = !!files?.length;
  const query = new URLSearchParams(scope.run ? { run: String(scope.run) } : { branch: String(!!scope.branch) });
  const tools = [
    some && {
      id: "changes.fold",
      title: anyOpen ? "Fold all files" : "Open all files",
      icon: anyOpen ? FoldVertical : UnfoldVertical,
      run: () => setFolds(new Map(files.map(({ path }) => [path, !anyOpen]))),
    },
    { id: "changes.refresh", title: "Refresh the changes", icon: RefreshCw, run: refresh },
    some && {
      id: "changes.download",
      title: "Download the patch",
      icon: Download,
      run: () => download(routeUrl(`/threads/${thread.id}/diff?${query}`), `${thread.id}.patch`),
    },
  ];
  const toggleTree = () => (phone ? setSheet(true) : setTree(!tree));
  useActions([
    ...tools.map((tool) => tool && { ...tool, minor: true }),
    !phone && {
      id: "changes.split",
      title: split ? "Unified diff" : "Split diff",
      icon: Columns2,
      run: () => setSplit(!split),
    },
    { id: "changes.tree", title: "Toggle the tree of changed files", icon: ListTree, minor: true, run: toggleTree },
  ]);
  const { revert, undo, fork, merge, pr } = useOperations(thread, place.run);
  const operations = [revert, undo, fork, drafts.length > 0 && pr, drafts.length > 0 && merge];

  const fileTree = (className: string) => (
    <ChangeTree
      files={files ?? []}
      viewed={viewed}
      current={current ?? files?.[0]?.path}
      className={className}
      onPick={(path) => {
        list.current?.show(path);
        setSheet(false);
      }}
    />
  );
  const total = (side: "added" | "removed") => files?.reduce((sum, file) => sum + file[side], 0) ?? 0;

  return (
    <>
      <Bar>
        <ScopeMenu thread={thread} scope={scope} choose={choose} />
        <Counts added={total("added")} removed={total("removed")} />
        <span className="ml-auto shrink-0 px-1.5 text-faint text-xs tabular-nums">
          {some && (viewed.size > 0 ? `${viewed.size} of ${files.length} viewed` : count(files.length, "file"))}
        </span>
        {!phone && (
          <>
            <Button variant="ghost" icon={ListTree} label="File tree" aria-pressed={tree} onClick={toggleTree} />
            <Button
              variant="ghost"
              icon={Columns2}
              label="Split diff"
              aria-pressed={split}
              onClick={() => setSplit(!split)}
            />
          </>
        )}
        <Menu
          align="end"
          trigger={<Button variant="ghost" icon={Ellipsis} label="More for these changes" />}
          lines={[
            ...operations.map(menuLine),
            operations.some(Boolean) && "-",
            ...tools.map(menuLine),
            ...(some && !phone ? keysHint : []),
          ]}
        />
      </Bar>
      <div className="flex min-h-0 flex-1 flex-col @3xl:flex-row">
        {!files ? (
          <Pending read={diff} what="changes" />
        ) : !some ? (
          <Empty icon={FileDiff} title="No changes">
            {scope.run ? `Run ${scope.run} changed no file.` : "Files show here as they are changed."}
            {undo?.ready && <Button onClick={undo.run}>{undo.title}</Button>}
          </Empty>
        ) : (
          <>
            {tree &&
              !phone &&
              fileTree(
                "shrink-0 @max-3xl:h-[calc(min(var(--rows),6.5)*1.625rem+13px)] @max-3xl:border-b @3xl:w-60 @3xl:border-r",
              )}
            <DiffList
              key={query.toString()}
              ref={list}
              threadId={thread.id}
              rows={rows}
              split={sideBySide}
              canComment={inUse}
              viewed={viewed}
              want={diff.want}
              more={diff.more}
              onFold={({ path }, open) => fold(path, open)}
              onViewed={(file) => {
                fold(file.path);
                toggleViewed(file);
              }}
              onRead={inUse ? readFile : undefined}
              onGap={inUse ? showGap : undefined}
              onReach={setCurrent}
            />
          </>
        )}
      </div>
      {(some || drafts.length > 0 || thread.merged || thread.pullRequest) && (
        <Footer thread={thread} drafts={inUse ? drafts : []}>
          {phone && some && <Button icon={ListTree} label="File tree" onClick={toggleTree} />}
        </Footer>
      )}
      {sheet && (
        <Dialog title="Changed files" onClose={() => setSheet(false)}>
          {fileTree("-mx-4 -mb-3 h-[calc(var(--rows)*2.5rem+12px)] max-h-[60dvh]")}
        </Dialog>
      )}
    </>
  );
}
