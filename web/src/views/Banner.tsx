import { CloudOff } from "lucide-preact";
import type { Health } from "../link/connection";
import { broker, isOwner } from "../state/broker";
import { sentence } from "../text/format";

/** Says why there is no connection. */
export function trouble(health: Health): string {
  if (health.type === "stopped") return "The broker is not running.";
  if (health.type === "later") return sentence(`Waiting: ${health.reason}`);
  return navigator.onLine
    ? "Cannot reach snaga. Check the tunnel, and that snaga web runs."
    : "You are offline.";
}

export function Banner() {
  const health = broker.health.value;
  const mayStart = health.type === "stopped" && isOwner.value;
  return (
    <section class="banner-place" aria-label="Connection" aria-live="polite">
      {health.type !== "admitted" && (
        <div class="banner late">
          <CloudOff />
          <p>{trouble(health)} What you send is kept until it is back.</p>
          <button type="button" class="button small" onClick={() => broker.wake(mayStart)}>
            {mayStart ? "Start it" : "Retry"}
          </button>
        </div>
      )}
    </section>
  );
}
