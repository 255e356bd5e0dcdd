import { useState } from "react";
import { create } from "zustand";
import { Button } from "./Button";
import { lazily } from "./lazily";

const Dialog = lazily(async () => (await import("./Dialog")).Dialog);

interface Question {
  title: string;
  label: string;
  text: string;
  lines?: boolean;
  maxLength?: number;
}

type Asked = Question & { resolve(text?: string): void };

const useAsked = create<Asked | undefined>(() => undefined);

/** Asks for a new wording in a dialog. Gives undefined if that is closed. */
export const askText = (question: Question) =>
  new Promise<string | undefined>((resolve) => useAsked.setState({ ...question, resolve }, true));

function Form({ title, label, text, lines, maxLength, resolve }: Asked) {
  const [typed, setTyped] = useState(text);
  const Control = lines ? "textarea" : "input";
  const end = (answer?: string) => {
    useAsked.setState(undefined, true);
    resolve(answer);
  };
  const save = (
    <Button variant="primary" type="submit" disabled={!typed.trim()}>
      Save
    </Button>
  );
  return (
    <Dialog title={title} wide={lines} onClose={() => end()} onSubmit={() => end(typed.trim())} footer={save}>
      <Control
        aria-label={label}
        maxLength={maxLength}
        value={typed}
        onFocus={({ target }) => lines || target.select()}
        onChange={({ target }) => setTyped(target.value)}
        className={lines ? "field h-36" : "field"}
      />
    </Dialog>
  );
}

export function TextQuestion() {
  const asked = useAsked();
  return asked && <Form {...asked} />;
}
