import { X } from "lucide-preact";
import { announcement, dismiss, toasts } from "../state/toasts";
import { IconButton } from "./common/IconButton";
import { Link } from "./common/Link";

export function Toasts() {
  return (
    <section class="toasts" aria-label="Messages" aria-live="polite">
      {toasts.value.map(({ id, text, isError, to }) => (
        <div key={id} class={`toast ${isError ? "error" : ""}`}>
          <p>{to ? <Link to={to}>{text}</Link> : text}</p>
          <IconButton icon={X} label="Dismiss" class="small" onClick={() => dismiss(id)} />
        </div>
      ))}
      <p class="for-readers">{announcement.value}</p>
    </section>
  );
}
