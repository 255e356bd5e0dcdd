import { useState } from "react";
import { navigate } from "wouter/use-browser-location";
import { api, byId, ok } from "../../api/client";
import { agents } from "../../live/me";
import { Field } from "../../ui/bits";
import { OperationDialog } from "./OperationDialog";
import type { OperationProps } from "./Operations";
import { PointField } from "./runs";

export function Fork({ thread, run, onClose }: OperationProps) {
  const [from, setFrom] = useState(String(run ?? ""));
  const [agent, setAgent] = useState(thread.agent);
  const [text, setText] = useState("");
  const names = new Set([thread.agent, ...(agents.use()?.map(({ name }) => name) ?? [])]);

  async function fork() {
    const body = { run: from ? Number(from) : undefined, agent, text: text.trim() };
    const made = await ok(api.POST("/threads/{id}/fork", { ...byId(thread.id), body }));
    onClose();
    navigate(`/t/${made.id}`);
  }

  return (
    <OperationDialog title="Fork" verb="Fork" work={fork} onClose={onClose}>
      <p className="text-muted">A new thread starts from these files and this conversation. This one stays as it is.</p>
      <PointField
        label="Start from"
        now="Where the thread is now"
        value={from}
        runs={thread.runs.filter(({ status }) => status !== "running")}
        onChange={setFrom}
      />
      <Field label="Agent">
        <select className="field" value={agent} onChange={(event) => setAgent(event.target.value)}>
          {[...names].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </Field>
      <Field label="First message">
        <textarea
          className="field min-h-20 resize-none"
          placeholder="Optional"
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
      </Field>
    </OperationDialog>
  );
}
