import { CircleDashed } from "lucide-react";
import { useState } from "react";
import type { Schemas, Thread } from "../../api/types";
import { Button } from "../../ui/Button";
import { isReady, prove } from "../actions";
import { OperationDialog } from "../operations/OperationDialog";
import { Section } from "./Section";

/** Parts a sentence from its hint for the command line, which names the id that accepts it. */
function parse(sentence: string, acceptable: string[]) {
  const hint = (id: string) => ` A person can accept this with --accept '${id.replaceAll("'", "'\\''")}'.`;
  const id = acceptable.find((each) => sentence.endsWith(hint(each)));
  return { id, text: id ? sentence.slice(0, -hint(id).length) : sentence };
}

export function Missing({
  thread,
  proof,
  canAccept,
}: {
  thread: Thread;
  proof: Schemas["ThreadProof"];
  canAccept: boolean;
}) {
  const [asked, setAsked] = useState<{ id?: string; text: string }>();
  const close = () => setAsked(undefined);
  const acceptable = proof.acceptable ?? [];
  const lines = proof.missing.map((sentence) => parse(sentence, acceptable));
  // An id that no sentence names can still be accepted.
  for (const id of acceptable) if (!lines.some((line) => line.id === id)) lines.push({ id, text: id });
  return (
    <Section title={proof.verdict === "refuted" ? "What is wrong or missing" : "What is missing"}>
      <ul className="card divide-y">
        {lines.map(({ id, text }, i) => (
          <li key={i} className="flex items-start gap-2 px-3 py-2">
            <CircleDashed className="mt-0.5 text-faint" />
            <span className="min-w-0 flex-1 whitespace-pre-wrap wrap-anywhere">{text}</span>
            {id && canAccept && (
              <Button aria-label={`Accept ${id}`} disabled={!isReady(thread)} onClick={() => setAsked({ id, text })}>
                Accept…
              </Button>
            )}
          </li>
        ))}
      </ul>
      {asked?.id && (
        <OperationDialog
          title="Accept this without evidence?"
          verb="Accept and prove again"
          work={() => prove(thread, { accept: [asked.id as string] }).then(close)}
          onClose={close}
        >
          <p className="border-edge border-l-2 pl-3 wrap-anywhere">{asked.text}</p>
          <p className="text-muted">
            The report will say that a person accepted it, as will this thread's later proofs.
          </p>
        </OperationDialog>
      )}
    </Section>
  );
}
