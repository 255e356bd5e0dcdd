import type { RootContent } from "hast";
import { refractor } from "../code/grammars";

export interface Token {
  text: string;
  className?: string;
}

/** Lines that are highlighted together, once one of them is drawn. */
interface Block {
  language: string;
  lines: string[];
  size: number;
  tokens?: Token[][];
}

/** A line of code, which knows enough of its neighbours to be coloured. */
export interface SourceLine {
  text: string;
  block: Block;
  index: number;
}

/** A block ends at an empty line after the first size, and anywhere after the second, so each is quick to colour. */
const [blockSize, largestBlock] = [6000, 12_000];
/** A longer line is not coloured, and is cut short until someone asks for it. */
export const longLine = 2000;

/** Gives a function that takes the lines of a stretch of code in order. */
export function source(language: string) {
  let block: Block = { language, lines: [], size: 0 };
  return (text: string): SourceLine => {
    if (block.size > (text ? largestBlock : blockSize)) block = { language, lines: [], size: 0 };
    block.size += text.length + 1;
    return { text, block, index: block.lines.push(text.length > longLine ? "" : text) - 1 };
  };
}

function highlight({ lines, language }: Block) {
  const tokens: Token[][] = [[]];
  function walk(node: RootContent, className?: string) {
    if (node.type === "element") {
      for (const child of node.children) walk(child, (node.properties.className as string[]).join(" "));
    } else if (node.type === "text") {
      for (const [i, text] of node.value.split("\n").entries()) {
        if (i > 0) tokens.push([]);
        if (text) tokens.at(-1)?.push({ text, className });
      }
    }
  }
  for (const node of refractor.highlight(lines.join("\n"), language).children) walk(node);
  return tokens;
}

export function tokensOf({ text, block, index }: SourceLine): Token[] {
  if (text.length > longLine || !refractor.registered(block.language)) return [{ text }];
  block.tokens ??= highlight(block);
  return block.tokens[index] ?? [];
}

export type Range = [start: number, end: number];

/** Cuts tokens at the edges of the ranges, and gives the pieces inside them another class. */
export function marked(tokens: Token[], ranges: Range[], className: string) {
  const pieces: Token[] = [];
  let at = 0;
  for (const token of tokens) {
    const [from, to] = [at, at + token.text.length];
    for (const edge of [...ranges.flat().filter((edge) => edge > from && edge < to), to]) {
      const inside = ranges.some(([start, end]) => start <= at && at < end);
      pieces.push({ text: token.text.slice(at - from, edge - from), className: inside ? className : token.className });
      at = edge;
    }
  }
  return pieces;
}
