/**
 * Turns Markdown's tokens into elements. No string is ever parsed as HTML, and no image is loaded, since
 * its address could carry data out.
 */

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { Code } from "./Code";

const SAFE_ADDRESS = /^(https?:\/\/|mailto:)/i;

/** Only these are read, since a browser reads the others only by parsing HTML. */
const ENTITIES: Record<string, string> = {
  amp: "&",
  lt: "<",
  gt: ">",
  quot: '"',
  "#39": "'",
  nbsp: "\u00a0",
};

export function markdownNodes(text: string): ComponentChildren {
  try {
    return nodes(Lexer.lex(text));
  } catch {
    // Quotes within quotes can overflow the stack.
    return <p class="verbatim">{text}</p>;
  }
}

function nodes(tokens: Token[]): ComponentChildren {
  return (tokens as MarkedToken[]).map(node);
}

function node(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "paragraph":
      return <p>{nodes(token.tokens)}</p>;
    case "heading":
      // Its level would upset the outline of the page, so only its size follows the text.
      return <h2 class={`level-${token.depth}`}>{nodes(token.tokens)}</h2>;
    case "code":
      return <Code code={token.text} language={token.lang?.split(/[\s,]/)[0]?.toLowerCase() ?? ""} />;
    case "list": {
      const items = token.items.map((item) => <li class={item.task ? "task" : ""}>{nodes(item.tokens)}</li>);
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled aria-label="Done" />;
    case "table":
      return table(token);
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, nodes(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "link":
      return link(token.href, nodes(token.tokens));
    case "image":
      return link(token.href, `[image: ${token.text || token.href}]`);
    case "text":
      return token.tokens ? nodes(token.tokens) : withoutEntities(token.text);
    case "escape":
      return token.text;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
    case "space":
    case "def":
      return null;
    default:
      return token.raw;
  }
}

function withoutEntities(text: string): string {
  return text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (entity, name) => ENTITIES[name] ?? entity);
}

function link(address: string, label: ComponentChildren): ComponentChildren {
  if (!SAFE_ADDRESS.test(address)) return label;
  return (
    <a href={withoutEntities(address)} title={address} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}

function table({ header, rows }: Tokens.Table): ComponentChildren {
  const row = (cells: Tokens.TableCell[]) => (
    <tr>{cells.map((cell) => h(cell.header ? "th" : "td", { class: cell.align }, nodes(cell.tokens)))}</tr>
  );
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div class="table" tabIndex={0}>
      <table>
        <thead>{row(header)}</thead>
        <tbody>{rows.map(row)}</tbody>
      </table>
    </div>
  );
}
