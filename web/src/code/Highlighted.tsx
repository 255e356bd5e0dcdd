import type { RootContent } from "hast";
import { memo, type ReactNode, useEffect } from "react";
import { create } from "zustand";

type Grammars = typeof import("./grammars");

/** Longer code stays plain: highlighting it would hold up the page. */
const longest = 20_000;

const useGrammars = create<Partial<Grammars>>(() => ({}));

/** The language of a file, as Highlighted takes it. */
export const languageOf = (path: string) => path.split(/[./]/).at(-1)?.toLowerCase() ?? "";

function draw(node: RootContent, key: number): ReactNode {
  if (node.type !== "element") return "value" in node ? node.value : null;
  return (
    <span key={key} className={(node.properties.className as string[]).join(" ")}>
      {node.children.map(draw)}
    </span>
  );
}

/** Code as coloured spans. It is plain until the grammars have loaded, so nothing moves. */
export const Highlighted = memo(({ code, language }: { code: string; language: string }) => {
  const { refractor } = useGrammars();
  useEffect(() => {
    if (!refractor && language) import("./grammars").then((loaded) => useGrammars.setState(loaded), console.warn);
  }, [refractor, language]);
  if (!refractor?.registered(language) || code.length > longest) return code;
  return refractor.highlight(code, language).children.map(draw);
});
