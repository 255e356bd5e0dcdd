import { useState } from "react";
import { type ApiError, api, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { Section } from "../shell/Header";
import { Button } from "../ui/Button";
import { Note } from "../ui/bits";
import { attempt, toast } from "../ui/toast";

type File = Schemas["ConfigFile"];

export function ConfigText({ config, onSaved }: { config: File; onSaved(file: File): void }) {
  const [typed, setTyped] = useState<string>();
  const [refusal, setRefusal] = useState<string>();

  function take(file: File | undefined) {
    if (!file) return;
    onSaved(file);
    setTyped(undefined);
    setRefusal(undefined);
  }
  async function save(edited: string) {
    // A textarea has only LF, whatever the file had.
    const text = config.text.includes("\r\n") ? edited.replace(/\r?\n/g, "\r\n") : edited;
    try {
      take(await ok(api.PUT("/config", { body: { text, version: config.version } })));
      toast("Saved");
    } catch (error) {
      setRefusal((error as ApiError).message);
    }
  }
  const actions = (
    <>
      <Button onClick={async () => take(await attempt(ok(api.GET("/config"))))}>
        {typed === undefined ? "Read again" : "Discard"}
      </Button>
      <Button variant="primary" disabled={typed === undefined} onClick={() => save(typed ?? "")}>
        Save
      </Button>
    </>
  );
  return (
    <Section title="config.yaml" actions={actions}>
      {refusal && <Note>{refusal}</Note>}
      <textarea
        aria-label="Text of config.yaml"
        spellCheck={false}
        autoCapitalize="off"
        wrap="off"
        value={typed ?? config.text}
        onChange={({ target }) => setTyped(target.value)}
        className="field h-[55dvh] bg-sunken px-3 py-2.5 font-mono md:text-xs md:leading-5"
      />
      <p className="text-faint text-xs wrap-anywhere">{config.path}</p>
    </Section>
  );
}
