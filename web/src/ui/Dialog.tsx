import { Dialog as Base } from "@base-ui/react/dialog";
import { X } from "lucide-react";
import type { ReactNode } from "react";
import { cx } from "../lib/cx";
import { Button } from "./Button";

interface Props {
  title: string;
  onClose(): void;
  children: ReactNode;
  /** Buttons. With onSubmit, one of type "submit" calls it, as does Enter in a field. */
  footer?: ReactNode;
  onSubmit?(): void;
  wide?: boolean;
  /** No heading and no padding. */
  bare?: boolean;
}

/** A modal that is open for as long as it is rendered. On a phone it is a sheet at the bottom. */
export function Dialog({ title, onClose, children, footer, onSubmit, wide, bare }: Props) {
  return (
    <Base.Root open onOpenChange={(open) => open || onClose()}>
      <Base.Portal>
        <Base.Backdrop className="fixed inset-0 z-40 bg-scrim" />
        <Base.Popup
          aria-label={title}
          className={cx(
            "popup fixed inset-x-0 z-40 mx-auto flex flex-col overflow-hidden rounded-xl max-md:bottom-0 max-md:max-h-[88dvh] max-md:rounded-b-none max-md:pb-[env(safe-area-inset-bottom)] md:top-[14dvh] md:max-h-[76dvh]",
            wide ? "md:w-160" : "md:w-115",
          )}
        >
          {bare ? (
            children
          ) : (
            <form
              className="flex min-h-0 flex-col"
              onSubmit={(event) => {
                event.preventDefault();
                event.stopPropagation();
                onSubmit?.();
              }}
            >
              <h2 className="px-5 pt-4 pr-12 pb-2 font-semibold text-base">{title}</h2>
              <div className="flex min-h-0 flex-col gap-3 overflow-y-auto px-5 pt-1 pb-5">{children}</div>
              {footer && <div className="flex flex-wrap justify-end gap-2 border-t px-5 py-3">{footer}</div>}
              <Button variant="ghost" icon={X} label="Close" onClick={onClose} className="absolute top-3 right-3" />
            </form>
          )}
        </Base.Popup>
      </Base.Portal>
    </Base.Root>
  );
}
