import { Pencil, Plus, Trash2, X } from "lucide-react";
import { useState } from "react";
import type { Schemas } from "../api/types";
import { Rows } from "../home/ThreadRow";
import { Button } from "../ui/Button";
import { Field } from "../ui/bits";
import { Dialog } from "../ui/Dialog";
import { Menu } from "../ui/Menu";
import type { ConfigProps } from "./parts";

type Model = Schemas["CustomModel"];
type Option = Schemas["OptionDescriptor"];

const presets: Option[] = [
  {
    id: "effort",
    label: "Effort",
    type: "select",
    options: [
      { id: "low", label: "Low" },
      { id: "medium", label: "Medium" },
      { id: "high", label: "High", isDefault: true },
    ],
  },
  { id: "thinking", label: "Thinking", type: "boolean" },
  { id: "fastMode", label: "Fast", type: "boolean" },
  { id: "contextWindow", label: "Context", type: "select", options: [{ id: "200k", isDefault: true }, { id: "1m" }] },
];

const words = (text: string) => [...new Set(text.split(/[\s,]+/).filter(Boolean))];

function OptionFields({
  option,
  onChange,
  onRemove,
}: {
  option: Option;
  onChange(option: Option): void;
  onRemove(): void;
}) {
  const values = option.options ?? [];
  // A value that stays keeps its label and its mark.
  const setValues = (text: string) =>
    onChange({ ...option, options: words(text).map((id) => values.find((value) => value.id === id) ?? { id }) });
  const setDefault = (id: string) =>
    onChange({ ...option, options: values.map((value) => ({ ...value, isDefault: value.id === id || undefined })) });
  return (
    <fieldset
      aria-label={`Option ${option.label || option.id}`}
      className="flex min-w-0 flex-col gap-2.5 rounded-lg border bg-sunken p-3"
    >
      <div className="flex items-end gap-2">
        <Field label="Id">
          <input
            required
            value={option.id}
            onChange={({ target }) => onChange({ ...option, id: target.value })}
            className="field"
          />
        </Field>
        <Field label="Label">
          <input
            value={option.label ?? ""}
            onChange={({ target }) => onChange({ ...option, label: target.value })}
            className="field"
          />
        </Field>
        <Button variant="ghost" icon={X} label="Remove the option" onClick={onRemove} className="mb-0.5 max-md:mb-0" />
      </div>
      {option.type === "select" && (
        <div className="flex gap-2 max-md:flex-col md:pr-9">
          <Field label="Values">
            <input
              required
              defaultValue={values.map(({ id }) => id).join(", ")}
              onChange={({ target }) => setValues(target.value)}
              className="field"
            />
          </Field>
          <Field label="Default">
            <select
              value={values.find((value) => value.isDefault)?.id ?? ""}
              onChange={({ target }) => setDefault(target.value)}
              className="field"
            >
              <option value="">None</option>
              {values.map(({ id }) => (
                <option key={id}>{id}</option>
              ))}
            </select>
          </Field>
          <Field label="Values that lead the prompt">
            <input
              defaultValue={option.promptInjectedValues?.join(", ")}
              onChange={({ target }) => onChange({ ...option, promptInjectedValues: words(target.value) })}
              className="field"
            />
          </Field>
        </div>
      )}
    </fieldset>
  );
}

function Editor({ model, onSave, onClose }: { model: Model; onSave(model: Model): void; onClose(): void }) {
  const [slug, setSlug] = useState(model.slug);
  const [name, setName] = useState(model.name ?? "");
  const [rows, setRows] = useState(
    (model.capabilities?.optionDescriptors ?? []).map((option, key) => ({ key, option })),
  );
  const add = (option: Option) => () => setRows([...rows, { key: (rows.at(-1)?.key ?? 0) + 1, option }]);
  const optionDescriptors = rows.map(({ option }) => option);
  const save = () =>
    onSave({
      slug: slug.trim(),
      name: name.trim() || undefined,
      capabilities: rows.length > 0 ? { optionDescriptors } : undefined,
    });
  return (
    <Dialog
      title={model.slug ? "Edit the model" : "Add a model"}
      wide
      onClose={onClose}
      onSubmit={save}
      footer={
        <Button variant="primary" type="submit">
          Save
        </Button>
      }
    >
      <div className="flex gap-2 max-md:flex-col">
        <Field label="Slug" hint="As the agent takes it">
          <input
            required
            autoCapitalize="off"
            value={slug}
            onChange={({ target }) => setSlug(target.value)}
            className="field"
          />
        </Field>
        <Field label="Name" hint="As the picker shows it">
          <input value={name} onChange={({ target }) => setName(target.value)} className="field" />
        </Field>
      </div>
      {rows.map(({ key, option }, i) => (
        <OptionFields
          key={key}
          option={option}
          onChange={(option) => setRows(rows.with(i, { key, option }))}
          onRemove={() => setRows(rows.toSpliced(i, 1))}
        />
      ))}
      <Menu
        trigger={
          <Button icon={Plus} className="shrink-0 self-start">
            Add an option
          </Button>
        }
        lines={[
          ...presets.map((option) => ({
            label: option.label ?? "",
            disabled: optionDescriptors.some(({ id }) => id === option.id),
            run: add(option),
          })),
          "-",
          { label: "Another choice", run: add({ id: "", type: "select" }) },
          { label: "Another switch", run: add({ id: "", type: "boolean" }) },
        ]}
      />
    </Dialog>
  );
}

export function CustomModels({ agent, config, set, onClose }: ConfigProps & { agent: string; onClose(): void }) {
  const models = config.values.agents[agent]?.customModels ?? [];
  const [at, setAt] = useState<number>();
  const save = (list: Model[]) => set(["agents", agent, "customModels"], list.length > 0 ? list : null);
  if (at !== undefined) {
    const saveOne = async (model: Model) => (await save(models.toSpliced(at, 1, model))) && setAt(undefined);
    return <Editor model={models[at] ?? { slug: "" }} onSave={saveOne} onClose={() => setAt(undefined)} />;
  }
  return (
    <Dialog
      title={`Custom models of ${agent}`}
      wide
      onClose={onClose}
      footer={
        <Button variant="primary" icon={Plus} onClick={() => setAt(models.length)}>
          Add a model
        </Button>
      }
    >
      <p className="text-muted">Models that the agent does not report by itself, such as those of a gateway.</p>
      {models.length > 0 && (
        <Rows>
          {models.map(({ slug, name, capabilities }, i) => (
            <li key={slug} className="flex items-center py-1.5 pr-1.5 pl-3">
              <span className="min-w-0 flex-1 truncate">
                <span className="mr-2 font-medium">{name || slug}</span>
                <span className="text-faint">
                  {[name && slug, ...(capabilities?.optionDescriptors ?? []).map(({ id, label }) => label || id)]
                    .filter(Boolean)
                    .join(" · ")}
                </span>
              </span>
              <Button variant="ghost" icon={Pencil} label={`Edit ${slug}`} onClick={() => setAt(i)} />
              <Button
                variant="ghost"
                icon={Trash2}
                label={`Remove ${slug}`}
                onClick={() => save(models.toSpliced(i, 1))}
              />
            </li>
          ))}
        </Rows>
      )}
    </Dialog>
  );
}
