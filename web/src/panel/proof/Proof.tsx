import { Archive, Download, FileCode, FileText, History, RefreshCw, Settings2, ShieldCheck } from "lucide-react";
import { useEffect, useState } from "react";
import { useActions } from "../../actions/registry";
import { routeUrl } from "../../api/client";
import type { Schemas, Thread } from "../../api/types";
import { cx } from "../../lib/cx";
import { capital, moment } from "../../lib/format";
import { follow } from "../../live/feed";
import { useCanWrite } from "../../live/me";
import type { PanelProps } from "../../shell/panel";
import { Button } from "../../ui/Button";
import { Badge, Empty, Field, Note } from "../../ui/bits";
import { Copy } from "../../ui/Copy";
import { Menu } from "../../ui/Menu";
import { attempt } from "../../ui/toast";
import { verdicts } from "../../ui/Verdict";
import { isReady, prove } from "../actions";
import { OperationDialog, Tick } from "../operations/OperationDialog";
import { Bar, download, menuLine, Pending } from "../parts";
import { Attempts, useContest } from "./Attempts";
import { Matrix } from "./Matrix";
import { Missing } from "./Missing";
import { Progress } from "./Progress";
import { Section } from "./Section";
import { Sites } from "./Sites";
import { useProof, useWantedSite } from "./useProof";

const tones = { ok: "bg-ok-soft text-ok", warn: "bg-warn-soft text-warn", bad: "bg-bad-soft text-bad" };

function Headline({ proof }: { proof: Schemas["ThreadProof"] }) {
  const { tone, icon: Icon } = verdicts[proof.verdict];
  return (
    <header className="flex flex-col gap-3">
      <div className="flex items-center gap-3">
        <span className={cx("rounded-lg p-2.5", proof.stale ? "bg-active text-muted" : tones[tone])}>
          <Icon className="size-6" />
        </span>
        <div className="min-w-0">
          <div className="flex items-center gap-2">
            <h2 className="font-semibold text-lg">{capital(proof.verdict)}</h2>
            {proof.level && <Badge title="The highest level of evidence">{proof.level}</Badge>}
            {proof.stale && <Badge tone="warn">Stale</Badge>}
          </div>
          <p className="text-muted">{capital(proof.line.replace(/^[A-Z]+( \([\w ]+\))?:? */, ""))}</p>
        </div>
      </div>
      {proof.claim && <p className="text-base wrap-anywhere">{proof.claim}</p>}
      {proof.stale && (
        <Note tone="warn" icon={History}>
          The files have changed since this proof, so it does not speak for them.
        </Note>
      )}
    </header>
  );
}

function Provenance({ proof }: { proof: Schemas["ThreadProof"] }) {
  return (
    <Section title="Record">
      <dl className="grid grid-cols-[auto_1fr] items-center gap-x-6 gap-y-1 text-muted text-xs [&>dt]:text-faint">
        <dt>Made</dt>
        <dd>{moment(proof.at)}</dd>
        <dt>Before</dt>
        <dd className="font-mono">{proof.base.slice(0, 12)}</dd>
        <dt>After</dt>
        <dd className="font-mono">{proof.head.slice(0, 12)}</dd>
        <dt>Digest</dt>
        <dd className="flex h-4.5 items-center gap-1 font-mono">
          {proof.digest.slice(0, 12)}
          <Copy text={proof.digest} label="Copy the digest" />
        </dd>
      </dl>
    </Section>
  );
}

function Options({ thread, onClose }: { thread: Thread; onClose(): void }) {
  const [plan, setPlan] = useState("");
  const [strict, setStrict] = useState(false);
  const work = () => prove(thread, { plan: plan.trim(), strict }).then(onClose);
  return (
    <OperationDialog title="Prove with options" verb="Prove" work={work} onClose={onClose}>
      <Field label="Plan" hint="A path in the workspace. By default, the plan of the last proof, if it had one.">
        <input className="field" autoCapitalize="off" value={plan} onChange={(event) => setPlan(event.target.value)} />
      </Field>
      <Tick
        label="Strict"
        hint="A changed site that nothing accounts for makes it incomplete."
        checked={strict}
        onChange={setStrict}
      />
    </OperationDialog>
  );
}

/** Why the last proof that ended while this was on show gave no verdict. */
function useFailure(threadId: string) {
  const [failure, setFailure] = useState<string>();
  useEffect(
    () =>
      follow({
        events(events) {
          for (const { threadId: id, type, data } of events) {
            if (id === threadId && type === "operation.ended" && data.kind === "prove") setFailure(data.error);
          }
        },
      }),
    [threadId],
  );
  return failure;
}

export function Proof({ thread, go }: PanelProps) {
  const read = useProof(thread);
  const proof = read.data;
  const rivals = useContest(thread);
  const failure = useFailure(thread.id);
  const [options, setOptions] = useState(false);
  const canProve = useCanWrite() && thread.git && thread.status !== "archived";
  const proving = thread.operation === "prove";
  const ready = isReady(thread);

  // The digest makes a new address of each proof's pictures.
  const urlOf = (path: string) =>
    routeUrl(`/threads/${thread.id}/proof/file?${new URLSearchParams({ path, of: proof?.digest ?? "" })}`);
  const downloads = [
    { id: "proof.report", title: "Download the report", icon: FileCode, run: () => download(urlOf("report.html")) },
    { id: "proof.markdown", title: "Download it as Markdown", icon: FileText, run: () => download(urlOf("report.md")) },
    { id: "proof.bundle", title: "Download the bundle", icon: Archive, run: () => download(urlOf("")) },
  ].filter(() => proof);
  const withOptions = {
    id: "proof.options",
    title: "Prove with options…",
    icon: Settings2,
    run: () => setOptions(true),
  };
  useActions([...downloads, canProve && ready && withOptions]);

  return (
    <>
      <div tabIndex={0} className="flex min-h-0 flex-1 flex-col overflow-y-auto overscroll-contain">
        <div className="mx-auto flex w-full max-w-3xl flex-1 flex-col gap-6 p-4 md:p-5">
          {proving && <Progress thread={thread} canStop={canProve} onAnswer={() => go(undefined)} />}
          {failure && !proving && <Note>{capital(failure)}</Note>}
          {proof && <Headline proof={proof} />}
          {!!proof?.missing.length && <Missing thread={thread} proof={proof} canAccept={canProve} />}
          {rivals.length > 1 && <Attempts thread={thread} rivals={rivals} />}
          {proof ? (
            <>
              {proof.rows.length > 0 && <Matrix rows={proof.rows} urlOf={urlOf} />}
              {proof.sites.length > 0 && (
                <Sites
                  sites={proof.sites}
                  onPick={(site) => {
                    useWantedSite.setState(proof.stale || site.status === "exempt" ? null : site, true);
                    go({ tab: "changes", path: site.file });
                  }}
                />
              )}
              {!!proof.notes?.length && (
                <Section title="Notes">
                  <ul className="flex list-disc flex-col gap-1 pl-4 text-muted wrap-anywhere marker:text-edge">
                    {proof.notes.map((note, i) => (
                      <li key={i}>{note}</li>
                    ))}
                  </ul>
                </Section>
              )}
              <Provenance proof={proof} />
            </>
          ) : thread.proof && read.error?.status !== 404 ? (
            <Pending read={read} what="proof" />
          ) : (
            !proving && (
              <Empty icon={ShieldCheck} title="No proof yet">
                {thread.proof?.line ??
                  (thread.git
                    ? "A proof runs the tests before and after the change, and undoes each changed site to see whether a test notices."
                    : "A proof compares two commits, so it needs a git repository.")}
              </Empty>
            )
          )}
        </div>
      </div>
      {(proof || canProve) && (
        <Bar bottom>
          {proof && <Menu trigger={<Button icon={Download}>Download</Button>} lines={downloads.map(menuLine)} />}
          <span className="flex-1" />
          {canProve && (
            <>
              <Button
                variant="ghost"
                icon={Settings2}
                label={withOptions.title}
                disabled={!ready}
                onClick={withOptions.run}
              />
              <Button
                variant={proof && !proof.stale ? "plain" : "primary"}
                icon={proof ? RefreshCw : ShieldCheck}
                disabled={!ready}
                title={ready ? undefined : "The thread is still at work"}
                onClick={() => attempt(prove(thread))}
              >
                {proof ? "Prove again" : "Prove"}
              </Button>
            </>
          )}
        </Bar>
      )}
      {options && <Options thread={thread} onClose={() => setOptions(false)} />}
    </>
  );
}
