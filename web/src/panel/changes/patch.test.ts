import { expect, test } from "vitest";
import { visible } from "../../lib/format";
import { marked, tokensOf } from "../tokens";
import { editsOf } from "./edits";
import { type Line, parsePatch } from "./patch";
import { rowsOf } from "./rows";

const header = "diff --git a/a.js b/a.js\nindex 1234567..89abcde 100644\n--- a/a.js\n+++ b/a.js\n";
const linesOf = (hunks: string) => parsePatch(header + hunks, "js").hunks.flatMap(({ lines }) => lines);
const brief = (line: Line) => `${line.old ?? ""},${line.new ?? ""}${line.sign}${line.text}`;

test("lines that look like headers are lines", () => {
  const lines = linesOf("@@ -7,3 +7,3 @@ f\n--- a/x\n+++ b/x\n\n @@ -1 +1 @@\n");
  expect(lines.map(brief)).toEqual(["7,--- a/x", ",7+++ b/x", "8,8 ", "9,9 @@ -1 +1 @@"]);
});

test("endings are noted, and a line that a page cut is left for the next", () => {
  expect(linesOf("@@ -1 +1,2 @@\n-a\n\\ No newline at end of file\n+a\r\n+cut he")).toMatchObject([
    { text: "a", unended: true, crlf: false },
    { text: "a", crlf: true },
  ]);
});

test("a hunk of a file with CRLF keeps its place", () => {
  expect(linesOf("@@ -4 +4 @@ function f() {\r\n-a\r\n+b\r\n").map(brief)).toEqual(["4,-a", ",4+b"]);
});

test("a file that becomes a symlink has two headers", () => {
  expect(linesOf(`@@ -1 +0,0 @@\n-a\n${header}@@ -0,0 +1 @@\n+target\n`).map(brief)).toEqual(["1,-a", ",1+target"]);
});

test("the version follows the content and the mode, and not the length of git's ids", () => {
  const version = (text: string) => parsePatch(text, "").version;
  expect(version(header.replace("1234567..89abcde", "12345678..89abcdef"))).toBe(version(header));
  expect(version(header.replace("89abcde", "89abcd0"))).not.toBe(version(header));
  expect(version(`old mode 100644\nnew mode 100755\n${header}`)).not.toBe(version(header));
});

test("changed words are marked, and no text is lost to colours or marks", () => {
  const lines = linesOf('@@ -1,3 +1,3 @@\n /* a\n b */\n-const price = "old" + 1;\n+const cost = "old" + 2;\n');
  const drawn = lines.map((line) => marked(tokensOf(line), editsOf(line), "edit"));
  expect(drawn.map((tokens) => tokens.map(({ text }) => text).join(""))).toEqual(lines.map(({ text }) => text));
  expect(drawn[1]?.[0]?.className).toContain("comment");
  expect(drawn[3]?.filter(({ className }) => className === "edit").map(({ text }) => text)).toEqual(["cost", "2"]);
});

test("a comment or a site whose line has changed is not shown on another", () => {
  const patch = parsePatch(`${header}@@ -1,2 +1,2 @@\n same\n-a\n+b\n`, "js");
  const file = { path: "a.js", status: "modified" as const, added: 1, removed: 1, patch };
  const draft = (quote: string) => ({ id: quote, path: "a.js", line: 2, endLine: 2, old: false, quote });
  const site = (line: number) => ({ id: `S${line}`, file: "a.js", line, status: "guarded" as const });
  const layout = { isOpen: () => true, drafts: [draft("b"), draft("gone")], sites: [site(1), site(2)] };
  const kinds = (split: boolean) =>
    rowsOf([file], { ...layout, split }).map((row) => (row.kind === "draft" && row.adrift ? "adrift" : row.kind));
  expect(kinds(false)).toEqual(["file", "adrift", "line", "site", "line", "line", "draft", "end"]);
  expect(kinds(true)).toEqual(["file", "adrift", "line", "site", "line", "draft", "end"]);
});

test("text cannot hide or turn what follows it", () => {
  expect(visible("a\u202eb\n\tc\x1b")).toBe("a<U+202E>b␊\tc␛");
});
