import { useState } from "react";
import type { ApiError } from "../../api/client";
import { capital } from "../../lib/format";
import { Note } from "../../ui/bits";
import { Tick } from "./OperationDialog";

const consents = {
  uncommit: {
    label: "Take the branch back past such commits",
    hint: "Their changes stay in the files, as uncommitted work.",
  },
  carried: {
    label: "Include my uncommitted changes",
    hint: "Or take them out of the thread's files and commits, and try again.",
  },
};

/** Turns a refusal that names a flag of the command line into a box to tick. */
export function useConsent(flag: keyof typeof consents) {
  const [cause, setCause] = useState<string>();
  const [given, setGiven] = useState(false);

  /** Catches that refusal, and throws any other. */
  function ask(error: ApiError): undefined {
    const at = error.message.lastIndexOf(`; give --${flag} `);
    if (at < 0) throw error;
    setCause(error.message.slice(0, at));
  }
  function reset() {
    setCause(undefined);
    setGiven(false);
  }
  const question = cause && (
    <>
      <div role="alert">
        <Note tone="warn">{capital(cause)}.</Note>
      </div>
      <Tick {...consents[flag]} checked={given} onChange={setGiven} />
    </>
  );
  return { given, ask, reset, question };
}
