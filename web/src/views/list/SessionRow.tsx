import { CornerDownRight, Folder, GitBranch } from "lucide-preact";
import { changedLines } from "../../state/counts";
import { pathOf, shownId } from "../../state/route";
import { sessions } from "../../state/sessions";
import { ago, dollars, lastName } from "../../text/format";
import { visible } from "../../text/plain";
import { standingOf } from "../../text/standing";
import type { SessionInfo, Timestamp } from "../../wire";
import { Link } from "../common/Link";
import { LineCounts } from "../common/Patch";

export function SessionRow({ info, now }: { info: SessionInfo; now: Timestamp }) {
  const { urgency, label, detail } = standingOf(info);
  const lines = changedLines(info);
  const lead = info.lead === null ? undefined : sessions.value.get(info.lead);
  const [Place, place] = lead
    ? [CornerDownRight, lead.name]
    : info.branch
      ? [GitBranch, info.branch]
      : [Folder, lastName(info.workspace)];
  return (
    <li>
      <Link
        to={pathOf(info.id)}
        class="session-row"
        aria-current={info.id === shownId.value ? "page" : undefined}
      >
        <span class="row-line">
          <span class={`dot ${urgency} ${info.state}`} />
          <strong class="clipped">{info.name}</strong>
          {urgency === "needs" && <span class={`badge ${info.state}`}>{label}</span>}
          <span class="row-end">{ago(info.last_activity, now)}</span>
        </span>
        <span class="row-detail clipped">{visible(detail) || "No message yet"}</span>
        <span class="row-line row-facts">
          <Place />
          <span class="clipped">{info.folder_gone ? "Its folder is gone" : place}</span>
          {lines && <LineCounts {...lines} />}
          {info.cost !== null && <span class="row-end">{dollars(info.cost, info.spent.partial)}</span>}
        </span>
      </Link>
    </li>
  );
}
