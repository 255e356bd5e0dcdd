import type { LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";
import { cx } from "../lib/cx";

const variants = {
  primary: "bg-accent-fill text-on-accent shadow-card enabled:hover:brightness-110",
  plain: "border border-edge bg-raised shadow-card enabled:hover:bg-sunken",
  ghost:
    "text-muted enabled:hover:bg-active enabled:hover:text-fg aria-expanded:bg-active aria-pressed:bg-active aria-pressed:text-fg",
  danger: "border border-edge bg-raised text-bad shadow-card enabled:hover:bg-bad-soft",
};

export interface ButtonProps extends ComponentProps<"button"> {
  variant?: keyof typeof variants;
  icon?: LucideIcon;
  /** The name of a button that shows only its icon. */
  label?: string;
}

export function Button({ variant = "plain", icon: Icon, label, className, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      aria-label={label}
      title={label}
      className={cx(
        "inline-flex h-7 select-none items-center justify-center gap-1.5 whitespace-nowrap rounded-md font-medium outline-offset-1 disabled:opacity-45 max-md:h-10",
        children === undefined ? "w-7 shrink-0 max-md:w-10" : variant === "ghost" ? "px-2" : "px-2.5 max-md:px-3.5",
        variants[variant],
        className,
      )}
      {...rest}
    >
      {Icon && <Icon />}
      {children}
    </button>
  );
}
