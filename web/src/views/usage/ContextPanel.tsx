import { clock, tokens } from "../../text/format";
import type { ContextParts, ContextReport } from "../../wire";
import { BarChart } from "./BarChart";
import type { ModelReply } from "./replies";

/** Nine colours could not be told apart, so the parts are shown as five. */
function grouped(parts: ContextParts): [string, number][] {
  return [
    ["Prompt and tools", parts.system + parts.tools],
    ["Guides and memory", parts.guides + parts.memory],
    ["Kept from earlier", parts.summary + parts.ledger + parts.excerpts],
    ["Messages", parts.messages],
    ["Tool results", parts.tool_results],
  ];
}

export function ContextPanel({ report, replies }: { report: ContextReport; replies: ModelReply[] }) {
  const { used, budget, compacts_at: threshold } = report;
  const share = (count: number) => `${(100 * count) / Math.max(budget, used, 1)}%`;
  const parts = grouped(report.parts).map(([name, count], index) => ({
    name,
    count,
    colour: `series-${index}`,
  }));
  return (
    <section class="panel" aria-label="Context">
      <h2>Context</h2>
      <p class="figure">
        <strong>{tokens(used)}</strong> of {tokens(budget)} tokens
        {threshold !== null && `, compacted at ${tokens(threshold)}`}
      </p>
      <div class="gauge" aria-hidden="true">
        {parts.map(({ count, colour }) => (
          <span class={colour} style={{ width: share(count) }} />
        ))}
        {threshold !== null && <i style={{ left: share(threshold) }} />}
      </div>
      <ul class="legend">
        {parts.map(
          ({ name, count, colour }) =>
            count > 0 && (
              <li>
                <span class={`dot ${colour}`} /> {name} <strong>{tokens(count)}</strong>
              </li>
            ),
        )}
      </ul>
      <BarChart
        title="Size of each request"
        bars={replies.map(({ at, usage }) => ({ label: clock(at), value: usage.input }))}
        format={tokens}
      />
    </section>
  );
}
