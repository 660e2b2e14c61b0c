import { ChevronLeft, Info, UserPlus } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { isOwner } from "../../state/broker";
import { changedLines } from "../../state/counts";
import { pathOf, shownTab, type Tab } from "../../state/route";
import type { Session } from "../../state/session";
import { sessions } from "../../state/sessions";
import { counted, dollars, person } from "../../text/format";
import { standingOf } from "../../text/standing";
import type { SessionInfo, Viewer } from "../../wire";
import { hasKeyboard } from "../common/hooks";
import { IconButton } from "../common/IconButton";
import { Link } from "../common/Link";
import { NotifyButton } from "../common/NotifyButton";
import { LineCounts } from "../common/Patch";
import { Details } from "./Details";
import { Share } from "./Share";

const FACES = 3;

export function Header({ session, info }: { session: Session; info: SessionInfo }) {
  const [dialog, setDialog] = useState<"details" | "share">();
  const title = useRef<HTMLHeadingElement>(null);
  // With a keyboard the input takes the focus. Without one, a screen reader should say where it has arrived.
  useEffect(() => {
    if (!hasKeyboard) title.current?.focus();
  }, []);

  const { urgency, label } = standingOf(info);
  const branch = sessions.value.get(info.id)?.branch;
  const lines = changedLines(info);
  const close = () => setDialog(undefined);
  const tab = (tab: Tab) => ({
    to: pathOf(info.id, tab),
    "aria-current": tab === shownTab.value ? ("page" as const) : undefined,
  });
  return (
    <header class="session-header">
      <div class="bar">
        {isOwner.value && <Back from={info} />}
        <div class="session-title">
          <h1 ref={title} tabIndex={-1} class="clipped">
            {info.name}
          </h1>
          <p>
            <span class={`dot ${urgency} ${info.state}`} />
            <span class="clipped">{[label, branch].filter(Boolean).join(" · ")}</span>
          </p>
        </div>
        <Faces others={info.viewers.filter(({ you }) => !you)} onClick={() => setDialog("details")} />
        {isOwner.value ? (
          <IconButton icon={UserPlus} label="Share" onClick={() => setDialog("share")} />
        ) : (
          <NotifyButton />
        )}
        <IconButton icon={Info} label="Details" onClick={() => setDialog("details")} />
      </div>
      <nav class="tabs" aria-label="Views of the session">
        <Link {...tab("chat")}>Chat</Link>
        {session.role.value === "drive" && (
          <Link {...tab("changes")}>Changes {lines && <LineCounts {...lines} />}</Link>
        )}
        <Link {...tab("usage")}>
          Usage {info.cost !== null && <small>{dollars(info.cost, info.spent.partial)}</small>}
        </Link>
      </nav>
      {dialog === "details" && <Details session={session} info={info} onClose={close} />}
      {dialog === "share" && <Share info={info} onClose={close} />}
    </header>
  );
}

/** On a phone the list is out of sight, so the way back says how many others wait there. */
function Back({ from }: { from: SessionInfo }) {
  const waiting = [...sessions.value.values()].filter(
    ({ id, attention, lead }) => attention && lead === null && id !== from.id,
  );
  const label = waiting.length > 0 ? `All sessions, ${waiting.length} waiting` : "All sessions";
  return (
    <Link to="/" class="icon-button back" aria-label={label}>
      <ChevronLeft />
      {waiting.length > 0 && <span class="count">{waiting.length}</span>}
    </Link>
  );
}

function Faces({ others, onClick }: { others: Viewer[]; onClick(): void }) {
  if (others.length === 0) return null;
  const label = `${counted(others.length, "other")} attached: ${others.map(({ who }) => person(who)).join(", ")}`;
  return (
    <button type="button" class="faces" aria-label={label} title={label} onClick={onClick}>
      {others.slice(0, FACES).map(({ who }) => (
        <span>{[...who.user][0]}</span>
      ))}
    </button>
  );
}
