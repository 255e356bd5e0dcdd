import { Lexer, type Token } from "marked";

export interface Parsed {
  /** Blocks that more text cannot change, and the source that they came from. */
  settled: Token[];
  source: string;
  blocks: Token[];
}

/** Parses Markdown. Given the result for a shorter start of the same text, it parses only the end again. */
export function parse(markdown: string, earlier?: Parsed): Parsed {
  const text = markdown.replace(/\r\n?/g, "\n");
  const start = earlier && text.startsWith(earlier.source) ? earlier : { settled: [], source: "" };
  const tail = Lexer.lex(text.slice(start.source.length));
  // A list goes on across a blank line, so the last block, the space before it and the one before that can change.
  const done = tail.slice(0, -3);
  return {
    settled: [...start.settled, ...done],
    source: start.source + done.map((block) => block.raw).join(""),
    blocks: [...start.settled, ...tail],
  };
}
