import { defaultKeys } from "../actions/keys";
import { Rows } from "../home/ThreadRow";
import { Section } from "../shell/Header";
import { type ConfigProps, TextSetting } from "./parts";

const wellFormed = /^(((mod|ctrl|cmd|meta|alt|shift)\+)*[^+\s]+( |$))*$/i;

export function Keybindings({ config, set }: ConfigProps) {
  const changed = config.values.keybindings;
  const ids = [...new Set([...Object.keys(defaultKeys), ...Object.keys(changed)])];
  const keysOf = (id: string) => changed[id] ?? defaultKeys[id]?.[0] ?? "";
  function problem(id: string) {
    if (!wellFormed.test(keysOf(id))) return "The modifiers are mod, ctrl, cmd, alt and shift";
    const other = keysOf(id) && ids.find((other) => other !== id && keysOf(other) === keysOf(id));
    return other && `The same keys as ${other}`;
  }
  return (
    <Section title="Keys">
      <p className="text-muted">
        Write keys like mod+shift+k, where mod is Cmd on a Mac and Ctrl elsewhere, or a sequence like g h. An empty
        field switches a key off.
      </p>
      <Rows>
        {ids.map((id) => (
          <TextSetting
            key={id}
            title={defaultKeys[id]?.[1] ?? id}
            hint={problem(id) && <span className="text-warn">{problem(id)}</span>}
            value={keysOf(id)}
            placeholder="Off"
            save={(keys) => set(["keybindings", id], keys === defaultKeys[id]?.[0] ? null : keys)}
          />
        ))}
      </Rows>
    </Section>
  );
}
