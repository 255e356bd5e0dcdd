import type { ReactNode } from "react";

export function Section({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }) {
  return (
    <section aria-label={title} className="flex flex-col gap-2">
      <div className="flex items-center justify-between gap-3">
        <h3 className="font-medium">{title}</h3>
        {typeof aside === "string" ? <span className="text-faint text-xs">{aside}</span> : aside}
      </div>
      {children}
    </section>
  );
}
