import type { RootContent } from "hast";
import { refractor } from "../code/grammars";
import { type Block, longLine, type SourceLine, type Token } from "./source";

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
