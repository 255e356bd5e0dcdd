import { Plus } from "lucide-react";
import { useEffect, useState } from "react";
import { api, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { Rows } from "../home/ThreadRow";
import { moment } from "../lib/format";
import { useRead } from "../live/useRead";
import { Section } from "../shell/Header";
import { Button } from "../ui/Button";
import { Note } from "../ui/bits";
import { Copy } from "../ui/Copy";
import { Dialog } from "../ui/Dialog";
import { attempt } from "../ui/toast";
import { Setting } from "./parts";

type Runner = Schemas["Runner"];

/** A runner's coming and going is no event of the log. */
const lookAgainMs = 2000;

function Invite({ onClose }: { onClose(): void }) {
  const { data: invite, error } = useRead("invite", () => ok(api.POST("/runners/invites", { body: {} })));
  const command = invite ? `drover runner join '${invite.url}'` : "";
  return (
    <Dialog title="Add a machine" onClose={onClose}>
      <div className="flex items-center gap-1">
        <input
          aria-label="Command"
          readOnly
          value={command}
          onFocus={({ target }) => target.select()}
          className="field text-muted"
        />
        <Copy text={command} label="Copy the command" />
      </div>
      <p className="text-faint">
        Run this on a machine that you trust. It works once{invite && `, until ${moment(invite.expiresAt)}`}.
      </p>
      {invite?.local && <Note tone="warn">This address works only on this machine. Set a tunnel first.</Note>}
      {error && <Note>{error.message}</Note>}
    </Dialog>
  );
}

function Remove({ runner: { name, threads }, onClose }: { runner: Runner; onClose(): void }) {
  const [refusal, setRefusal] = useState<string>();
  const giveUp = threads > 0 || Boolean(refusal?.includes("--give-up"));
  const remove = () =>
    ok(api.DELETE("/runners/{name}", { params: { path: { name }, query: { giveUp } } })).then(onClose, (error: Error) =>
      setRefusal(error.message),
    );
  return (
    <Dialog title={`Remove ${name}?`} onClose={onClose}>
      <p>Its credential is revoked, and its threads move to other runners with the files that have come back.</p>
      {threads > 0 && (
        <Note tone="warn">{threads} of them have not settled. What their open runs have changed stays behind.</Note>
      )}
      {refusal && <Note tone="warn">{refusal}</Note>}
      <div className="self-end">
        <Button variant="danger" onClick={remove}>
          {giveUp ? "Give it up" : "Remove"}
        </Button>
      </div>
    </Dialog>
  );
}

export function Runners() {
  const { data, reload } = useRead("runners", () => ok(api.GET("/runners")));
  const [inviting, setInviting] = useState(false);
  const [removing, setRemoving] = useState<Runner>();
  useEffect(() => {
    const timer = setInterval(reload, lookAgainMs);
    return () => clearInterval(timer);
  }, [reload]);
  const drain = ({ name, draining }: Runner) =>
    attempt(ok(api.PATCH("/runners/{name}", { params: { path: { name } }, body: { draining: !draining } }))).then(
      reload,
    );
  return (
    <Section
      title="Runners"
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setInviting(true)}>
          Add a machine
        </Button>
      }
    >
      <Rows>
        {data?.runners.map((runner) => {
          const { name, connected, draining, threads, labels } = runner;
          const verb = draining ? "Resume" : "Drain";
          const hint = [connected ? "Connected" : "Unreachable", draining && "draining", `${threads} at work`];
          return (
            <Setting key={name} title={name} hint={[...hint, ...labels].filter(Boolean).join(" · ")}>
              <div className="flex gap-1">
                <Button aria-label={`${verb} ${name}`} onClick={() => drain(runner)}>
                  {verb}
                </Button>
                {name !== "local" && (
                  <Button variant="danger" aria-label={`Remove ${name}`} onClick={() => setRemoving(runner)}>
                    Remove
                  </Button>
                )}
              </div>
            </Setting>
          );
        })}
      </Rows>
      {inviting && <Invite onClose={() => setInviting(false)} />}
      {removing && <Remove runner={removing} onClose={() => setRemoving(undefined)} />}
    </Section>
  );
}
