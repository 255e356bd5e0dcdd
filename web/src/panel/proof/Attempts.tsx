import { Scale } from "lucide-react";
import { Link } from "wouter";
import { useActions } from "../../actions/registry";
import { api, ok } from "../../api/client";
import type { Schemas, Thread, ThreadSummary } from "../../api/types";
import { cx } from "../../lib/cx";
import { capital } from "../../lib/format";
import { useStored } from "../../lib/stored";
import { useCanWrite } from "../../live/me";
import { useThreads } from "../../live/threads";
import { Button } from "../../ui/Button";
import { Badge, Note, Spinner } from "../../ui/bits";
import { Verdict } from "../../ui/Verdict";
import { useCommand } from "../parts";
import { partsOf } from "./Matrix";
import { Section } from "./Section";

/** The threads that compete with this one, and itself, oldest first. */
export function useContest({ contest }: Thread) {
  const all = [...useThreads().values()].filter((other) => contest && other.contest === contest);
  return all.sort((a, b) => a.createdAt.localeCompare(b.createdAt) || a.id.localeCompare(b.id));
}

const names = (ids: string[]) => ids.map((id) => partsOf(id).name).join(", ");

function Against({ name, check: { passed, failed, notRun } }: { name: string; check: Schemas["CrossCheck"] }) {
  return (
    <p className="text-faint text-xs wrap-anywhere">
      Tests of {name}: {passed.length} of {passed.length + failed.length + notRun.length} passed
      {failed.length > 0 && <span className="text-bad"> · fails: {names(failed)}</span>}
      {notRun.length > 0 && ` · did not run: ${names(notRun)}`}
    </p>
  );
}

export function Attempts({ thread, rivals }: { thread: Thread; rivals: ThreadSummary[] }) {
  // A comparison runs tests, so it is kept until one of the threads does something.
  const state = rivals.map(({ id, updatedAt }) => `${id} ${Date.parse(updatedAt)}`).join();
  const [kept, keep] = useStored<(Schemas["Ranking"] & { state: string }) | null>(`ranking.${thread.contest}`, null);
  const ranking = kept?.state === state ? kept.attempts : undefined;
  const { busy, error, run } = useCommand();
  const settled = rivals.every(({ status, operation }) => status === "idle" && !operation);
  const canWrite = useCanWrite();
  const compare = () =>
    run(async () =>
      keep({ ...(await ok(api.POST("/compare", { body: { threads: rivals.map(({ id }) => id) } }))), state }),
    );
  useActions([
    canWrite && settled && { id: "proof.compare", title: "Compare the attempts", icon: Scale, run: compare },
  ]);

  function nameOf(id: string) {
    const at = rivals.findIndex((rival) => rival.id === id);
    const agent = rivals[at]?.agent ?? id;
    return rivals.filter((rival) => rival.agent === agent).length > 1 ? `${agent} ${at + 1}` : agent;
  }
  const placeOf = (id: string) => ranking?.findIndex(({ threadId }) => threadId === id) ?? 0;
  const button = canWrite && (
    <Button icon={busy ? undefined : Scale} disabled={!settled} aria-busy={busy} onClick={compare}>
      {busy && <Spinner />}
      {ranking ? "Compare again" : "Compare"}
    </Button>
  );
  return (
    <Section title="Attempts" aside={button}>
      <ol className="card divide-y overflow-hidden">
        {rivals
          .toSorted((a, b) => placeOf(a.id) - placeOf(b.id))
          .map(({ id, proof, status, model }) => {
            const attempt = ranking?.[placeOf(id)];
            return (
              <li key={id}>
                <Link
                  href={`/t/${id}?panel=proof`}
                  aria-current={id === thread.id}
                  className={cx("flex gap-2.5 px-3 py-2 hover:bg-hover max-md:py-3", id === thread.id && "bg-sunken")}
                >
                  {attempt && (
                    <Badge tone={attempt.rank === 1 ? "accent" : "plain"}>
                      <span className="tabular-nums">#{attempt.rank}</span>
                    </Badge>
                  )}
                  <div className="flex min-w-0 flex-1 flex-col gap-0.5">
                    <div className="flex items-center gap-2">
                      <span className="truncate font-medium">{nameOf(id)}</span>
                      <span className="min-w-0 flex-1 truncate text-faint text-xs">
                        {[model, id === thread.id && "this thread"].filter(Boolean).join(" · ")}
                      </span>
                      {status !== "idle" ? (
                        <Badge>{capital(status)}</Badge>
                      ) : proof ? (
                        <Verdict proof={proof} />
                      ) : (
                        <Badge>No proof</Badge>
                      )}
                    </div>
                    {!!attempt?.sites && (
                      <p className="text-faint text-xs">
                        {attempt.guarded} of {attempt.sites} sites guarded
                      </p>
                    )}
                    {Object.entries(attempt?.against ?? {}).map(([other, check]) => (
                      <Against key={other} name={nameOf(other)} check={check} />
                    ))}
                  </div>
                </Link>
              </li>
            );
          })}
      </ol>
      {error && <Note>{error}</Note>}
      {!ranking && (
        <p className="text-faint text-xs">
          Comparing runs the tests of each proven attempt on the others' changes, and ranks them by the evidence.
        </p>
      )}
    </Section>
  );
}
