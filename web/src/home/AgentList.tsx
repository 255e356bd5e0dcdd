import { CircleAlert, CircleCheck, RefreshCw } from "lucide-react";
import { type ReactNode, useState } from "react";
import { api, ok } from "../api/client";
import type { Agent } from "../api/types";
import { count } from "../lib/format";
import { agents } from "../live/me";
import { Section } from "../shell/Header";
import { Button } from "../ui/Button";
import { Badge } from "../ui/bits";
import { Copy } from "../ui/Copy";
import { attempt } from "../ui/toast";
import { Rows } from "./ThreadRow";

const installs = [
  ["Claude Code", "npm install -g @anthropic-ai/claude-code"],
  ["Codex", "npm install -g @openai/codex"],
  ["OpenCode", "npm install -g opencode-ai"],
  ["Gemini CLI", "npm install -g @google/gemini-cli"],
] as const;

/** The agents that were found and what is wrong with them; if none works, how to get one. */
export function AgentList({ action, onLooked }: { action?(agent: Agent): ReactNode; onLooked?(): void }) {
  const all = agents.use();
  const [looking, setLooking] = useState(false);
  async function look() {
    setLooking(true);
    await attempt(ok(api.GET("/agents", { params: { query: { fresh: true } } })));
    await agents.load();
    setLooking(false);
    onLooked?.();
  }
  const again = (
    <Button variant="ghost" icon={RefreshCw} disabled={looking} onClick={look} className="font-normal [&>svg]:size-3.5">
      Look again
    </Button>
  );
  return (
    <Section title="Agents" actions={again}>
      {!all && <p className="text-faint">Looking for agents…</p>}
      {!!all?.length && (
        <Rows>
          {all.map((agent) => (
            <li key={agent.name} className="flex items-center gap-2.5 px-3 py-2.5">
              {agent.problem ? (
                <CircleAlert className="mt-0.5 self-start text-warn" />
              ) : (
                <CircleCheck className="mt-0.5 self-start text-ok" />
              )}
              <div className="min-w-0 flex-1 wrap-anywhere">
                <p className="flex items-center gap-2 font-medium">
                  {agent.name} {agent.default && <Badge>Default</Badge>}
                </p>
                <p className="text-faint">
                  {agent.problem ?? [agent.version, count(agent.models.length, "model")].filter(Boolean).join(" · ")}
                </p>
                {agent.notes?.map((note) => (
                  <p key={note} className="text-faint">
                    {note}
                  </p>
                ))}
              </div>
              {action?.(agent)}
            </li>
          ))}
        </Rows>
      )}
      {all?.every((agent) => agent.problem) && (
        <>
          <p className="text-muted">
            No agent is ready. Install one, and run it once to sign in. To look around first, run{" "}
            <code className="text-xs">drover demo</code>, which needs no account.
          </p>
          <Rows>
            {installs.map(([name, command]) => (
              <li key={name} className="flex items-center py-1.5 pr-1.5 pl-3">
                <div className="flex min-w-0 flex-1 flex-wrap items-center">
                  <span className="w-32 font-medium">{name}</span>
                  <code className="text-muted text-xs wrap-anywhere">{command}</code>
                </div>
                <Copy text={command} label={`Copy the command for ${name}`} />
              </li>
            ))}
          </Rows>
        </>
      )}
    </Section>
  );
}
