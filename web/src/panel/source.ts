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

/** Small blocks are quick to colour, but a cut inside a comment or a string spoils that. So a worse cut must wait longer. */
function isFull({ size, lines }: Block, next: string) {
  if (/^[})\]]+;?$/.test(lines.at(-1) ?? "")) return size > 500;
  return size > (next ? 6000 : 3000);
}

/** A longer line is not coloured, and is cut short until someone asks for it. */
export const longLine = 2000;

/** Gives a function that takes the lines of a stretch of code in order. */
export function source(language: string) {
  let block: Block = { language, lines: [], size: 0 };
  return (text: string): SourceLine => {
    if (isFull(block, text)) block = { language, lines: [], size: 0 };
    block.size += text.length + 1;
    return { text, block, index: block.lines.push(text.length > longLine ? "" : text) - 1 };
  };
}

/** Half of all tokens are of these kinds, which have no colour. They join their neighbours, to keep the page small. */
const plain = /^token (punctuation|operator|parameter)$/;

function highlight({ lines, language }: Block) {
  const tokens: Token[][] = [[]];
  function walk(node: RootContent, className?: string) {
    if (node.type === "element") {
      const own = (node.properties.className as string[]).join(" ");
      for (const child of node.children) walk(child, plain.test(own) ? className : own);
    } else if (node.type === "text") {
      for (const [i, text] of node.value.split("\n").entries()) {
        if (i > 0) tokens.push([]);
        const last = tokens.at(-1)?.at(-1);
        if (last && last.className === className) last.text += text;
        else if (text) tokens.at(-1)?.push({ text, className });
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
  if (ranges.length === 0) return tokens;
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
