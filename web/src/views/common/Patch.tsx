import { useMemo, useState } from "preact/hooks";
import { counted, grouped } from "../../text/format";
import type { PatchLine } from "../../text/patch";
import { visible } from "../../text/plain";
import { coloured } from "./Code";
import { useHighlighted } from "./hooks";

const LINES_AT_ONCE = 400;
const SIGNS = { added: "+", removed: "−", same: "", note: "" };

export function Patch({ lines, path }: { lines: PatchLine[]; path: string }) {
  const [count, setCount] = useState(LINES_AT_ONCE);
  const shown = useMemo(
    () => lines.slice(0, count).map((line) => ({ ...line, text: visible(line.text) })),
    [lines, count],
  );
  const code = shown.map(({ kind, text }) => (kind === "note" ? "" : text)).join("\n");
  const runs = useHighlighted(code, /\.(\w+)$/.exec(path)?.[1] ?? "");
  return (
    <div class="patch">
      {shown.map(({ kind, text, number }, index) => (
        <div class={`patch-line ${kind}`}>
          <span class="patch-number" aria-hidden="true">
            {number}
          </span>
          <span class="patch-sign">{SIGNS[kind]}</span>
          <code>{coloured(text, runs?.[index])}</code>
        </div>
      ))}
      {lines.length > count && (
        <button type="button" class="more" onClick={() => setCount(count + 5 * LINES_AT_ONCE)}>
          Show more ({counted(lines.length - count, "line")} left)
        </button>
      )}
    </div>
  );
}

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  if (added + removed === 0) return null;
  return (
    <span class="line-counts" role="img" aria-label={`${counted(added, "line")} added, ${removed} removed`}>
      <span class="good">+{grouped(added)}</span> <span class="bad">−{grouped(removed)}</span>
    </span>
  );
}
