import type { MarkedToken, Token, Tokens } from "marked";
import { Fragment, memo, type ReactNode, useMemo, useRef } from "react";
import { Highlighted } from "../code/Highlighted";
import { Copy } from "../ui/Copy";
import { type Parsed, parse } from "./blocks";

/** Longer text is shown plain: parsing it would hold up the page. */
const longest = 200_000;

const draw = (tokens: Token[] = []) =>
  tokens.map((token, i) => <Fragment key={i}>{node(token as MarkedToken)}</Fragment>);

function link(href: string, children: ReactNode) {
  if (!/^(https?:\/\/|mailto:)/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

function row(cells: Tokens.TableCell[], Cell: "th" | "td", key?: number) {
  return (
    <tr key={key}>
      {cells.map((cell, i) => (
        <Cell key={i} style={{ textAlign: cell.align ?? "left" }}>
          {draw(cell.tokens)}
        </Cell>
      ))}
    </tr>
  );
}

/** No token becomes markup, and none makes the browser fetch anything. */
function node(token: MarkedToken): ReactNode {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{draw(token.tokens)}</p>;
    case "heading": {
      const Heading = token.depth < 3 ? "h3" : "h4";
      return <Heading>{draw(token.tokens)}</Heading>;
    }
    case "code":
      return (
        <div className="group/code relative">
          <pre tabIndex={0}>
            <Highlighted code={token.text} language={token.lang?.split(/\s/)[0]?.toLowerCase() ?? ""} />
          </pre>
          <Copy
            text={token.text}
            label="Copy code"
            className="absolute top-1.5 right-1.5 bg-sunken opacity-0 focus-visible:opacity-100 group-focus-within/code:opacity-100 group-hover/code:opacity-100"
          />
        </div>
      );
    case "blockquote":
      return <blockquote>{draw(token.tokens)}</blockquote>;
    case "list":
      return token.ordered ? <ol start={token.start || 1}>{draw(token.items)}</ol> : <ul>{draw(token.items)}</ul>;
    case "list_item":
      return <li className={token.task ? "task" : undefined}>{draw(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" disabled checked={token.checked} aria-label="Done" />;
    case "table":
      return (
        <div tabIndex={0} className="overflow-x-auto">
          <table>
            <thead>{row(token.header, "th")}</thead>
            <tbody>{token.rows.map((cells, i) => row(cells, "td", i))}</tbody>
          </table>
        </div>
      );
    case "hr":
      return <hr />;
    case "br":
      return <br />;
    case "strong":
    case "em":
    case "del":
      return <token.type>{draw(token.tokens)}</token.type>;
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(token.href, draw(token.tokens));
    case "image":
      return link(token.href, `Image: ${token.text || token.href}`);
    case "html":
      return token.block ? <p className="whitespace-pre-wrap">{token.raw.trimEnd()}</p> : token.raw;
    case "text":
      return token.tokens ? draw(token.tokens) : token.text;
    case "escape":
      return token.text;
  }
}

const Block = memo(
  ({ token }: { token: Token }) => node(token as MarkedToken),
  (before, after) => before.token.raw === after.token.raw,
);

export function Markdown({ text, streaming }: { text: string; streaming?: boolean }) {
  const earlier = useRef<Parsed>(undefined);
  const blocks = useMemo(() => {
    if (text.length > longest) return undefined;
    earlier.current = parse(text, streaming ? earlier.current : undefined);
    return earlier.current.blocks;
  }, [text, streaming]);
  if (!blocks) return <div className="markdown whitespace-pre-wrap">{text}</div>;
  return (
    <div className="markdown">
      {blocks.map((token, i) => (
        <Block key={i} token={token} />
      ))}
    </div>
  );
}
