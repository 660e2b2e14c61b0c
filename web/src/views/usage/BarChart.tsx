import { useState } from "preact/hooks";

/** Fewer bars than this would be as wide as doors. */
const LEAST_SLOTS = 20;

export interface Bar {
  label: string;
  value: number;
}

interface Props {
  title: string;
  bars: Bar[];
  format(value: number): string;
}

/** Bars from zero. The caption reads out the one under the pointer, and a screen reader gets a table. */
export function BarChart({ title, bars, format }: Props) {
  const [pointed, setPointed] = useState<number>();
  const read = bars[pointed ?? -1] ?? bars.at(-1);
  if (!read) return null;
  const highest = Math.max(...bars.map(({ value }) => value));
  const slots = Math.max(bars.length, LEAST_SLOTS);
  const point = (event: PointerEvent, plot: Element) => {
    const { left, width } = plot.getBoundingClientRect();
    setPointed(Math.floor((slots * (event.clientX - left)) / width));
  };
  return (
    <figure class="chart">
      <figcaption>
        {title}
        <span>
          {read.label} <strong>{format(read.value)}</strong>
        </span>
      </figcaption>
      <div class="chart-body" aria-hidden="true">
        <div class="chart-scale">
          <span>{format(highest)}</span>
          <span>0</span>
        </div>
        <div
          class="chart-plot"
          style={{ gridTemplateColumns: `repeat(${slots}, 1fr)` }}
          onPointerMove={(event) => point(event, event.currentTarget)}
          onPointerDown={(event) => point(event, event.currentTarget)}
        >
          {bars.map((bar) => (
            <div
              class={bar === read ? "read" : ""}
              style={{ height: `${(100 * bar.value) / (highest || 1)}%` }}
            />
          ))}
        </div>
      </div>
      <div class="for-readers">
        <table aria-label={title}>
          <tbody>
            {bars.map(({ label, value }) => (
              <tr>
                <th scope="row">{label}</th>
                <td>{format(value)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </figure>
  );
}
