import { ChevronDown, type LucideIcon, Map as MapIcon, MessageCircleQuestion, Pencil, Zap } from "lucide-react";
import { useActions } from "../actions/registry";
import type { Agent, Mode, Schemas } from "../api/types";
import { capital } from "../lib/format";
import { agents } from "../live/me";
import { Button } from "../ui/Button";
import { Menu, type MenuLine } from "../ui/Menu";
import type { Choice } from "./draft";

export const modes: Record<Mode, { label: string; hint: string; icon: LucideIcon }> = {
  plan: { label: "Plan", hint: "Only reads, and proposes a plan", icon: MapIcon },
  ask: { label: "Ask", hint: "Asks before each edit and command", icon: MessageCircleQuestion },
  edits: { label: "Edits", hint: "Edits the workspace, and asks before commands", icon: Pencil },
  full: { label: "Full", hint: "Does everything without asking", icon: Zap },
};

interface PickerProps {
  name: string;
  value: string;
  icon?: LucideIcon;
  lines: MenuLine[];
}

/** A menu behind its current value. */
export function Picker({ name, value, icon: Icon, lines }: PickerProps) {
  const trigger = (
    <Button variant="ghost" aria-label={`${name}: ${value}`} className="shrink-0 gap-1! font-normal max-md:px-1.5">
      {Icon && <Icon className="mr-0.5 size-3.5 text-faint" />}
      <span className="max-w-44 truncate">{value}</span>
      <ChevronDown className="size-3 text-faint" />
    </Button>
  );
  return <Menu trigger={trigger} lines={lines} />;
}

/** By slug, then by alias in any case, as the hub does. */
function modelOf(agent: Agent | undefined, chosen: string | undefined) {
  const models = agent?.models ?? [];
  if (!chosen) return models.find((model) => model.default);
  return (
    models.find((model) => model.slug === chosen) ??
    models.find((model) => model.aliases?.some((alias) => alias.toLowerCase() === chosen.toLowerCase()))
  );
}

function valuesOf(option: Schemas["OptionDescriptor"]): Schemas["OptionValue"][] {
  if (option.type === "select") return option.options ?? [];
  return [
    { id: "true", label: "On" },
    { id: "false", label: "Off" },
  ];
}

interface Props {
  /** What the next message would use. */
  choice: Choice;
  /** An empty model or option goes back to the agent's own default. */
  choose(change: Choice): void;
}

export function Pickers({ choice, choose }: Props) {
  const all = agents.use() ?? [];
  const agent = all.find(({ name }) => name === choice.agent);
  const model = modelOf(agent, choice.model);
  const chosen = choice.options ?? {};
  const mode = modes[choice.mode ?? "edits"];

  const cleared = Object.fromEntries(Object.keys(chosen).map((id) => [id, ""]));
  const agentLines = all.map(({ name, problem }) => ({
    label: name,
    hint: problem,
    checked: name === choice.agent,
    run: () => name !== choice.agent && choose({ agent: name, model: "", options: cleared }),
  }));
  const modelLines = [{ slug: "", name: "Default model" }, ...(agent?.models ?? [])].map(({ slug, name }) => ({
    label: name || slug,
    checked: slug === (choice.model ? model?.slug : ""),
    run: () => choose({ model: slug, options: cleared }),
  }));
  const modeLines = Object.entries(modes).map(([id, line]) => ({
    ...line,
    checked: line === mode,
    run: () => choose({ mode: id as Mode }),
  }));
  const options = (model?.options ?? []).map((option) => {
    const label = option.label || option.id;
    const values = valuesOf(option);
    const current = values.find(({ id }) => id === chosen[option.id]) ?? values.find((value) => value.isDefault);
    const offered = values.some((value) => value.isDefault) ? values : [{ id: "", label: "Default" }, ...values];
    const lines = offered.map(({ id, label }) => ({
      label: label || capital(id),
      checked: id === (current?.id ?? ""),
      run: () => choose({ options: { [option.id]: id } }),
    }));
    const flag = current?.id === "true" ? label : `${label} off`;
    return {
      label,
      lines,
      summary: current && (option.type === "select" ? current.label || capital(current.id) : flag),
    };
  });

  const groups = [
    { label: "Agent", lines: agentLines },
    { label: "Model", lines: modelLines },
    ...options,
    { label: "Mode", lines: modeLines },
  ];
  useActions(
    groups.flatMap(({ label: group, lines }) =>
      lines.map(({ label, run }) => ({
        id: `${group}.${label}`.toLowerCase(),
        title: `${group}: ${label}`,
        minor: true,
        run,
      })),
    ),
  );

  const modelName = model?.name || choice.model;
  return (
    <>
      <Picker
        name="Agent and model"
        value={[choice.agent ?? "No agent", modelName].filter(Boolean).join(" · ")}
        lines={["Agent", ...agentLines.map((line) => ({ ...line, stay: true })), "-", "Model", ...modelLines]}
      />
      {options.length > 0 && (
        <Picker
          name="Options"
          value={options.flatMap(({ summary }) => summary || []).join(" · ") || (options[0]?.label ?? "")}
          lines={options.flatMap(({ label, lines }, i) => [i > 0 && "-", label, ...lines])}
        />
      )}
      <Picker name="Mode" value={mode.label} lines={modeLines} />
    </>
  );
}

/** Lays a change over a choice. */
export const merged = (choice: Choice, change: Choice): Choice => ({
  agent: change.agent ?? choice.agent,
  model: change.model ?? choice.model,
  mode: change.mode ?? choice.mode,
  options: { ...choice.options, ...change.options },
});
