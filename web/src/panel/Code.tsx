import { useState } from "react";
import { visible } from "./parts";
import { longLine, type Token } from "./source";

/** One line of code, which wraps. */
export function Code({ tokens }: { tokens: Token[] }) {
  const [whole, setWhole] = useState(false);
  const more = whole ? 0 : (tokens[0]?.text.length ?? 0) - longLine;
  return (
    <code className="min-w-0 flex-1 whitespace-pre-wrap pr-3 wrap-anywhere">
      {tokens.map(({ text, className }, i) => {
        const shown = visible(whole ? text : text.slice(0, longLine));
        return className ? (
          <span key={i} className={className}>
            {shown}
          </span>
        ) : (
          shown
        );
      })}
      {more > 0 && (
        <button type="button" className="ml-2 select-none font-sans text-accent" onClick={() => setWhole(true)}>
          Show {more.toLocaleString("en")} more characters
        </button>
      )}
    </code>
  );
}
