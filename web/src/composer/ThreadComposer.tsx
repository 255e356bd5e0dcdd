import type { Thread } from "../api/types";
import { useTouch } from "../lib/media";
import { useStored } from "../lib/stored";
import { stop } from "../thread/commands";
import { isSettled } from "../thread/standing";
import { Composer } from "./Composer";
import { type Choice, choiceKey } from "./draft";
import { send } from "./outbox";
import { merged, Pickers } from "./Pickers";

export function ThreadComposer({ thread }: { thread: Thread }) {
  // Only what was changed is sent, so that a choice made elsewhere is not undone.
  const [change, setChange] = useStored<Choice>(choiceKey(thread.id), {});
  const { agent, model, options, mode } = thread;
  const queued = thread.inbox.map(({ agent, model, options, mode }) => ({ agent, model, options, mode }));
  const choice = [...queued, change].reduce(merged, { agent, model, options, mode });
  const busy = thread.runs.at(-1)?.status === "running";
  return (
    <Composer
      scope={{ thread: thread.id, agent: choice.agent }}
      placeholder={busy ? "Queue a message, or steer" : "Reply, @ for files, / for commands"}
      busy={busy}
      focused={!useTouch()}
      onStop={isSettled(thread) ? undefined : () => stop(thread.id)}
      onSend={(draft, steer) => {
        send({ threadId: thread.id, body: { ...draft, ...change, steer } });
        setChange(undefined);
        return true;
      }}
    >
      <Pickers choice={choice} choose={(more) => setChange(merged(change, more))} />
    </Composer>
  );
}
