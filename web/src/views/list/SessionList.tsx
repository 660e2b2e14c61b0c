import { LogOut, Plus, Sparkles } from "lucide-preact";
import { useState } from "preact/hooks";
import { signOut } from "../../link/token";
import { hasUnlisted, isListed, sessions, watchSessions } from "../../state/sessions";
import { standingOf, URGENCIES } from "../../text/standing";
import type { SessionInfo } from "../../wire";
import { Confirm } from "../common/Confirm";
import { useNow } from "../common/hooks";
import { IconButton } from "../common/IconButton";
import { Loading, Notice } from "../common/Notice";
import { NotifyButton } from "../common/NotifyButton";
import { NewSession } from "./NewSession";
import { SessionRow } from "./SessionRow";

const HEADINGS = {
  needs: "Needs you",
  unread: "Unread",
  working: "Working",
  idle: "Idle",
  stopped: "Stopped",
};

/** A shorter list needs no filter. */
const FILTERED_FROM = 8;

export function SessionList() {
  const [dialog, setDialog] = useState<"new" | "sign out">();
  const [filter, setFilter] = useState("");
  const all = [...sessions.value.values()];
  const close = () => setDialog(undefined);
  return (
    <nav class="session-list" aria-label="Sessions">
      <div class="bar">
        <img src="/icon.svg" alt="" width={26} height={26} />
        <h1>snaga</h1>
        <NotifyButton />
        <IconButton icon={LogOut} label="Sign out" onClick={() => setDialog("sign out")} />
      </div>
      <div class="scroller">
        {(all.length >= FILTERED_FROM || filter !== "") && (
          <input
            type="search"
            placeholder="Filter"
            aria-label="Filter the sessions"
            onInput={(event) => setFilter(event.currentTarget.value.toLowerCase())}
          />
        )}
        {all.length > 0 ? (
          <Groups shown={all.filter((session) => wordsOf(session).includes(filter))} />
        ) : isListed.value ? (
          <Notice icon={Sparkles} title="No sessions yet">
            <p>
              Start one here, or run <code>snaga</code> in a project's folder.
            </p>
          </Notice>
        ) : (
          <Loading what="Listing the sessions" />
        )}
        {hasUnlisted.value && (
          <button type="button" class="more" onClick={() => watchSessions("all")}>
            Show older sessions
          </button>
        )}
      </div>
      <div class="list-foot">
        <button type="button" class="button primary" onClick={() => setDialog("new")}>
          <Plus /> New session
        </button>
      </div>
      {dialog === "new" && <NewSession onClose={close} />}
      {dialog === "sign out" && (
        <Confirm title="Sign out" verb="Sign out" isDestructive act={async () => signOut()} onClose={close}>
          <p>This browser forgets the token, your drafts and any unsent message. The sessions go on.</p>
        </Confirm>
      )}
    </nav>
  );
}

function wordsOf({ name, title, branch, workspace }: SessionInfo): string {
  return [name, title, branch, workspace].join("\n").toLowerCase();
}

function Groups({ shown }: { shown: SessionInfo[] }) {
  const now = useNow(30_000);
  if (shown.length === 0) return <p class="loading">No session matches.</p>;
  // Busy sessions would swap places under a finger if they were in order of activity.
  const place = (session: SessionInfo) => (session.state === "working" ? session.id : -session.last_activity);
  const rows = shown.toSorted((a, b) => place(a) - place(b)).map((info) => ({ info, ...standingOf(info) }));
  return (
    <>
      {URGENCIES.map((urgency) => {
        const group = rows.filter((row) => row.urgency === urgency);
        return (
          group.length > 0 && (
            <section key={urgency} aria-label={HEADINGS[urgency]}>
              <h2>
                {HEADINGS[urgency]} <span>{group.length}</span>
              </h2>
              <ul>
                {group.map(({ info }) => (
                  <SessionRow key={info.id} info={info} now={now} />
                ))}
              </ul>
            </section>
          )
        );
      })}
    </>
  );
}
