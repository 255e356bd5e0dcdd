import { expect, test } from "vitest";
import { type Parsed, parse } from "./blocks";

const sample = `# Title

Text with **bold**
and a second line
===

- one

- two
  \`\`\`js
  let a;

  let b;
  \`\`\`

| a | b |
|---|---|
| 1 | 2 |

> quote

1. first

2. second

\`\`\`
open

fence
\`\`\`
The end.`;

const shape = ({ blocks }: Parsed) =>
  blocks.filter(({ type }) => type !== "space").map(({ type, raw }) => [type, raw.trim()]);

test.each([
  ["LF", sample],
  ["CRLF", sample.replaceAll("\n", "\r\n")],
])("text with %s that arrives a letter at a time parses as it would at once", (_, text) => {
  let parsed: Parsed | undefined;
  for (let length = 1; length <= text.length; length++) {
    parsed = parse(text.slice(0, length), parsed);
    expect(shape(parsed)).toEqual(shape(parse(text.slice(0, length))));
  }
  expect(parsed?.settled.length).toBeGreaterThan(5);
});

test("a text that does not continue the earlier one is parsed anew", () => {
  expect(shape(parse("other", parse(sample)))).toEqual([["paragraph", "other"]]);
});
