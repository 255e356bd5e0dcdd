export interface Token {
  text: string;
  className?: string;
}

/** Lines that are highlighted together, once one of them is drawn. */
export interface Block {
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
