import { useState } from "react";
import { useSearchParams } from "wouter";
import { api, ok } from "../api/client";
import type { Schemas } from "../api/types";
import { modes } from "../composer/Pickers";
import { AgentList } from "../home/AgentList";
import { Rows } from "../home/ThreadRow";
import { agents, me, useCanWrite } from "../live/me";
import { useRead } from "../live/useRead";
import { Page, Section } from "../shell/Header";
import { themes, useTheme } from "../shell/theme";
import { Button } from "../ui/Button";
import { Note, Segments } from "../ui/bits";
import { attempt } from "../ui/toast";
import { ConfigText } from "./ConfigText";
import { CustomModels } from "./CustomModels";
import { Devices, signOut } from "./Devices";
import { Keybindings } from "./Keybindings";
import { Notifications } from "./Notifications";
import { type ConfigProps, Setting, TextSetting } from "./parts";
import { Runners } from "./Runners";

const tabs = [
  ["general", "General"],
  ["agents", "Agents"],
  ["keys", "Keys"],
  ["devices", "Devices"],
  ["runners", "Runners"],
  ["file", "File"],
] as const;

function Browser() {
  const [theme, setTheme] = useTheme();
  const canWrite = useCanWrite();
  return (
    <Section title="This browser">
      <Rows>
        <Setting title="Theme">
          <Segments label="Theme" value={theme} options={themes} onChange={setTheme} />
        </Setting>
        {canWrite && <Notifications />}
        <Setting title="Signed in" hint={`Drover ${me.use()?.version ?? ""}${canWrite ? "" : ", to read only"}`}>
          <Button onClick={signOut}>Sign out</Button>
        </Setting>
      </Rows>
    </Section>
  );
}

function General({ config: { values }, set }: ConfigProps) {
  const all = agents.use() ?? [];
  const rules = (key: "allow" | "deny") => ({
    lines: true,
    value: values[key].join("\n"),
    save: (text: string) => set([key], text ? text.split(/\s*\n\s*/) : null),
  });
  return (
    <>
      <Section title="New threads">
        <Rows>
          <Setting title="Default agent">
            <select
              aria-label="Default agent"
              value={values.defaultAgent}
              onChange={({ target }) => set(["defaultAgent"], target.value || null)}
              className="field w-auto"
            >
              <option value="">The first that is installed</option>
              {all.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </select>
          </Setting>
          <Setting title="Default mode" hint={modes[values.defaultMode].hint}>
            <Segments
              label="Default mode"
              value={values.defaultMode as string}
              options={Object.entries(modes).map(([id, { label }]) => [id, label] as const)}
              onChange={(mode) => set(["defaultMode"], mode)}
            />
          </Setting>
        </Rows>
      </Section>
      <Section title="Rules">
        <Rows>
          <TextSetting
            title="Allow"
            hint="Commands that pass without asking, one a line"
            placeholder="go test *"
            {...rules("allow")}
          />
          <TextSetting
            title="Deny"
            hint="These win over every mode and rule"
            placeholder="git push *"
            {...rules("deny")}
          />
        </Rows>
      </Section>
    </>
  );
}

function Agents(props: ConfigProps) {
  const [editing, setEditing] = useState<string>();
  return (
    <>
      <AgentList
        action={({ name }) => (
          <Button aria-label={`Custom models of ${name}`} onClick={() => setEditing(name)}>
            Custom models
          </Button>
        )}
      />
      {editing && <CustomModels agent={editing} {...props} onClose={() => setEditing(undefined)} />}
    </>
  );
}

export function Settings() {
  const [params, setParams] = useSearchParams();
  const canWrite = useCanWrite();
  const tab = (canWrite && tabs.find(([id]) => id === params.get("tab"))?.[0]) || "general";
  const { data, error } = useRead(canWrite ? "config" : null, () => ok(api.GET("/config")));
  const [saved, setSaved] = useState<Schemas["ConfigFile"]>();
  const config = saved ?? data;

  function took(file: Schemas["ConfigFile"]) {
    setSaved(file);
    void me.load();
    void agents.load();
  }
  async function set(key: string[], value: unknown) {
    const file = await attempt(ok(api.PATCH("/config", { body: { key, value } })));
    if (file) took(file);
    return !!file;
  }

  return (
    <Page title="Settings">
      {canWrite && (
        <div className="-mb-2 overflow-x-auto p-px">
          <Segments
            label="Section"
            value={tab}
            options={tabs}
            onChange={(to) => setParams({ tab: to }, { replace: true })}
          />
        </div>
      )}
      {error && <Note>{error.message}</Note>}
      {config?.error && <Note>{config.error}</Note>}
      {config?.warnings.map((warning) => (
        <Note key={warning} tone="warn">
          {warning}
        </Note>
      ))}
      {tab === "general" && <Browser />}
      {config && tab === "general" && <General config={config} set={set} />}
      {config && tab === "agents" && <Agents config={config} set={set} />}
      {config && tab === "keys" && <Keybindings config={config} set={set} />}
      {config && tab === "devices" && <Devices config={config} set={set} />}
      {tab === "runners" && <Runners />}
      {config && tab === "file" && <ConfigText config={config} onSaved={took} />}
    </Page>
  );
}
