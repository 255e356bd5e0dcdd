import { type ReactNode, useState } from "react";
import type { Schemas } from "../api/types";

export interface ConfigProps {
  config: Schemas["ConfigFile"];
  /** Changes one key of the file, and reports whether it did. Null removes the key. */
  set(key: string[], value: unknown): Promise<boolean>;
}

interface SettingProps {
  title: string;
  hint?: ReactNode;
  children: ReactNode;
}

/** A line of a card: what it is on the left, and its control on the right. */
export function Setting({ title, hint, children }: SettingProps) {
  return (
    <li className="flex flex-wrap items-center justify-between gap-x-6 gap-y-2 px-3 py-2.5">
      <div className="min-w-0 flex-1 basis-32 wrap-anywhere">
        <p className="font-medium">{title}</p>
        {hint && <p className="text-faint">{hint}</p>}
      </div>
      {children}
    </li>
  );
}

interface TextProps extends Omit<SettingProps, "children"> {
  value: string;
  placeholder?: string;
  lines?: boolean;
  save(value: string): Promise<boolean>;
}

/** A text that is saved on Enter or on leaving it. One that is refused stays, to be mended. */
export function TextSetting({ title, hint, value, placeholder, lines, save }: TextProps) {
  const [typed, setTyped] = useState<string>();
  const commit = async () => {
    if (typed === undefined || typed === value || (await save(typed.trim())))
      setTyped((now) => (now === typed ? undefined : now));
  };
  const Control = lines ? "textarea" : "input";
  return (
    <Setting title={title} hint={hint}>
      <Control
        aria-label={title}
        placeholder={placeholder}
        value={typed ?? value}
        spellCheck={false}
        autoCapitalize="off"
        onChange={({ target }) => setTyped(target.value)}
        onBlur={commit}
        onKeyDown={({ key }) => key === "Enter" && !lines && commit()}
        className={
          lines
            ? "field field-sizing-content min-h-14 resize-none font-mono md:w-72 md:text-xs md:leading-5"
            : "field md:w-72"
        }
      />
    </Setting>
  );
}
