import { broker } from "../../state/broker";
import { clock, counted, dollars, tokens } from "../../text/format";
import type { Spending } from "../../wire";
import { useLoaded } from "../common/hooks";
import { BarChart } from "./BarChart";
import type { ModelReply } from "./replies";

const DAYS = 14;

type Counts = Pick<Spending, "input" | "output"> & { cost?: number | null };

/** Where no price is known, tokens stand in for dollars. */
function measure({ cost }: Spending) {
  return cost === null
    ? { unit: "Tokens", format: tokens, of: (counts: Counts) => counts.input + counts.output }
    : { unit: "Cost", format: (amount: number) => dollars(amount), of: (counts: Counts) => counts.cost ?? 0 };
}

function Total({ spent }: { spent: Spending }) {
  const requests = counted(spent.requests, "request");
  return (
    <p class="figure">
      <strong>
        {spent.cost === null ? tokens(spent.input + spent.output) : dollars(spent.cost, spent.partial)}
      </strong>
      {spent.cost === null ? ` tokens in ${requests}` : ` for ${requests}`}
      {spent.partial && ", not all of which have a known cost"}
    </p>
  );
}

export function SpendingPanel({ spent, replies }: { spent: Spending; replies: ModelReply[] }) {
  const { unit, format, of } = measure(spent);
  return (
    <section class="panel" aria-label="Spending">
      <h2>Spending</h2>
      <Total spent={spent} />
      <ul class="legend">
        <li>
          Input <strong>{tokens(spent.input)}</strong>
        </li>
        <li>
          Of that, cached <strong>{tokens(spent.cached)}</strong>
        </li>
        <li>
          Output <strong>{tokens(spent.output)}</strong>
        </li>
      </ul>
      <BarChart
        title={`${unit} of each reply`}
        bars={replies.map(({ at, usage }) => ({ label: clock(at), value: of(usage) }))}
        format={format}
      />
    </section>
  );
}

export function DaysPanel({ version }: { version: unknown }) {
  const since = new Date().setHours(-24 * (DAYS - 1), 0, 0, 0);
  const report = useLoaded(() => broker.get("usage", "usage", { since, by: "day" }), version).value?.report;
  if (!report) return null;
  const { unit, format, of } = measure(report.total);
  return (
    <section class="panel" aria-label="All sessions">
      <h2>All sessions, in {DAYS} days</h2>
      <Total spent={report.total} />
      <BarChart
        title={`${unit} of each day of use`}
        bars={report.rows.map((row) => ({ label: row.name, value: of(row) }))}
        format={format}
      />
    </section>
  );
}
