import { useState } from "react";
import { visible } from "../lib/format";
import { longLine, type Token } from "./source";

/** How far the rest of a wrapped line is set in, in characters. Tabs keep their stops only at a multiple of four. */
function hangOf(tokens: Token[]) {
  const lead = /^[ \t]*/.exec(tokens.map(({ text }) => text.slice(0, 20)).join(""))?.[0] ?? "";
  return Math.min(12, 4 * Math.floor(lead.replaceAll("\t", "    ").length / 4) + 4);
}

/** One line of code, which wraps. */
export function Code({ tokens }: { tokens: Token[] }) {
  const [whole, setWhole] = useState(false);
  const more = whole ? 0 : (tokens[0]?.text.length ?? 0) - longLine;
  const hang = hangOf(tokens);
  return (
    <code
      style={{ paddingLeft: `${hang}ch`, textIndent: `-${hang}ch` }}
      className="min-w-0 flex-1 whitespace-pre-wrap pr-3 wrap-anywhere"
    >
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
        <button
          type="button"
          className="ml-2 select-none indent-0 font-sans text-accent"
          onClick={() => setWhole(true)}
        >
          Show {more.toLocaleString("en")} more characters
        </button>
      )}
    </code>
  );
}
