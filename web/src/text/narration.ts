/** One sentence for each event that is not itself a part of the conversation. */

import type { Compaction, Event, Lifetime, TurnTally } from "../wire";
import { clock, counted, dollars, duration, person, tokens } from "./format";

export interface Remark {
  text: string;
  tone: "quiet" | "good" | "warning" | "bad";
}

const quiet = (text: string): Remark => ({ text, tone: "quiet" });
const warning = (text: string): Remark => ({ text, tone: "warning" });

/** Returns nothing for an event that says nothing to people. */
export function narrate(event: Event): Remark | undefined {
  switch (event.type) {
    case "created":
      return quiet(`Started in ${event.workspace}`);
    case "imported":
      return quiet(`Imported, to work in ${event.workspace}`);
    case "renamed":
      return quiet(`Renamed to ${event.name} by ${person(event.by)}`);
    case "configured":
      return quiet(`${person(event.by)} set ${event.settings.join(", ")}`);
    case "remark":
      if (event.about === "landed") return { text: event.text, tone: "good" };
      if (event.about === "not_landed") return warning(event.text);
      return event.text === "" ? undefined : quiet(event.text);
    case "concluded":
      return warning(event.text);
    case "not_compacted":
      return event.failed ? warning(event.reason) : quiet(event.reason);
    case "compaction":
      return quiet(compacted(event));
    case "approval_answered": {
      const by = person(event.by);
      if (!event.allow) return warning(`Denied by ${by}${event.reason ? `: ${event.reason}` : ""}`);
      if (event.reason) return quiet(`${by} answered: ${event.reason}`);
      if (event.scope === "project") return quiet(`Approved by ${by}, for the whole project`);
      return quiet(`Approved by ${by}${event.always ? ", for always" : ""}`);
    }
    case "turn_ended":
      if (event.outcome === "done") return event.tally ? quiet(tallied(event.tally)) : undefined;
      if (event.outcome === "failed") return { text: `The turn failed: ${event.error}`, tone: "bad" };
      return warning(event.by ? `Interrupted by ${person(event.by)}` : "Interrupted");
    case "suspended":
      return warning(`Paused: ${event.reason}`);
    case "resumed":
      return quiet(
        event.by ? `Resumed by ${person(event.by)}` : "The broker restarted, and the turn goes on",
      );
    case "note":
      return event.guide ? quiet(`The agent was told what ${event.guide} now says`) : undefined;
    case "notice":
      return warning(event.text);
    case "instruction":
      return quiet(`${lifetime(event.lifetime)} by ${person(event.by)}: ${event.text}`);
    case "unpinned":
      return quiet(`An instruction was ended by ${person(event.by)}`);
    case "withdrawn":
      return quiet(`${person(event.by)} took a queued message back`);
    case "shared":
      if (event.role) return warning(`${person(event.by)} let ${event.user} in, to ${event.role}`);
      return quiet(`${person(event.by)} stopped sharing with ${event.user}`);
    case "joined":
    case "left":
      return quiet(`${person(event.who)} ${event.type}`);
    case "suggested":
      return quiet(`${person(event.author)} suggests: ${event.text}`);
    case "decided":
      return quiet(`A suggestion was ${event.accepted ? "accepted" : "rejected"} by ${person(event.by)}`);
    case "killed":
      return warning(`Stopped by ${person(event.by)}`);
    case "queued":
      // It is shown as a message, while it waits and when it arrives.
      return undefined;
    default:
      // An event of a later version is shown if it has words for people.
      return "text" in event && typeof event.text === "string" && event.text ? quiet(event.text) : undefined;
  }
}

function tallied({ milliseconds, tokens: count, cost, partial }: TurnTally): string {
  return `${duration(milliseconds)} · ${cost === null ? `${tokens(count)} tokens` : dollars(cost, partial)}`;
}

function lifetime(lifetime: Lifetime): string {
  if (lifetime.type === "turns") return `Set for ${counted(lifetime.turns, "turn")}`;
  return lifetime.type === "until" ? `Set until ${clock(lifetime.at)}` : "Pinned";
}

const COMPACTED: Record<Compaction["kind"], string> = {
  shallow: "Old tool results replaced by stubs",
  clear: "Context cleared",
  undo: "Earlier context restored",
  deep: "Context compacted",
};

function compacted({ kind, before, after }: Compaction): string {
  return `${COMPACTED[kind] ?? COMPACTED.deep}: ${tokens(before)} → ${tokens(after)} tokens`;
}
