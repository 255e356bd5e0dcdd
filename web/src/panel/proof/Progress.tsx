import { api, byId, ok } from "../../api/client";
import type { Thread } from "../../api/types";
import { useRead } from "../../live/useRead";
import { Button } from "../../ui/Button";
import { Spinner } from "../../ui/bits";
import { attempt } from "../../ui/toast";

interface Props {
  thread: Thread;
  canStop: boolean;
  /** Shows the thread, where its requests are answered. */
  onAnswer(): void;
}

/** The last steps of the proof that is under way, which are the output of its item. */
export function Progress({ thread: { id, requests }, canStop, onAnswer }: Props) {
  const { data } = useRead(
    id,
    () => ok(api.GET("/threads/{id}/items", { params: { path: { id }, query: { limit: 3 } } })),
    (event) => event.threadId === id && event.type.startsWith("item."),
  );
  const output = data?.items.findLast(({ tool, status }) => tool === "prove" && status === "running")?.text;
  const steps = output?.trim().split("\n").slice(-4) ?? [];
  const asks = requests.some(({ tool }) => tool === "prove");
  return (
    <div className="card flex flex-col gap-1.5 px-3 py-2.5">
      <div className="flex items-center gap-2">
        <Spinner />
        <h2 className="flex-1 font-medium">{asks ? "The proof waits for approval" : "Proving the change"}</h2>
        {canStop && asks && <Button onClick={onAnswer}>Answer</Button>}
        {canStop && <Button onClick={() => attempt(ok(api.POST("/threads/{id}/stop", byId(id))))}>Stop</Button>}
      </div>
      <div role="log" aria-label="Progress" className="h-18 pl-6 text-faint text-xs">
        {steps.map((step, i) => (
          <p key={`${i} ${step}`} className="truncate last:text-fg">
            {step}
          </p>
        ))}
      </div>
    </div>
  );
}
