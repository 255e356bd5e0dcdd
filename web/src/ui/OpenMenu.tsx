import { Menu as Base } from "@base-ui/react/menu";
import { Check } from "lucide-react";
import { cx } from "../lib/cx";
import type { MenuLine, MenuProps } from "./Menu";

function Line({ line }: { line: MenuLine }) {
  if (!line) return null;
  if (line === "-") return <Base.Separator className="-mx-1 my-1 border-t" />;
  if (typeof line === "string") return <div className="px-2 pt-1.5 pb-1 font-medium text-faint text-xs">{line}</div>;
  const role = line.toggle ? "menuitemcheckbox" : line.checked === undefined ? "menuitem" : "menuitemradio";
  return (
    <Base.Item
      role={role}
      aria-checked={line.checked}
      closeOnClick={!line.toggle && !line.stay}
      disabled={line.disabled}
      onClick={() => line.run()}
      className={cx("choice", line.danger && "text-bad")}
    >
      {line.icon && <line.icon className={cx(!line.danger && "text-faint")} />}
      <span className="min-w-0 flex-1">
        <span className="block truncate">{line.label}</span>
        {line.hint && <span className="block text-faint text-xs wrap-anywhere">{line.hint}</span>}
      </span>
      {line.checked !== undefined && <Check className={cx("text-accent", !line.checked && "invisible")} />}
    </Base.Item>
  );
}

export function OpenMenu({ trigger, lines, align = "start" }: MenuProps) {
  return (
    <Base.Root defaultOpen>
      <Base.Trigger render={trigger} />
      <Base.Portal>
        <Base.Positioner align={align} sideOffset={4} collisionPadding={8} className="z-50">
          <Base.Popup className="popup max-h-(--available-height) min-w-48 max-w-[min(22rem,var(--available-width))] overflow-y-auto p-1">
            {lines.map((line, i) => (
              <Line key={i} line={line} />
            ))}
          </Base.Popup>
        </Base.Positioner>
      </Base.Portal>
    </Base.Root>
  );
}
