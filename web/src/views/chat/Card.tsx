import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { broker } from "../../state/broker";
import { announcement } from "../../state/toasts";

/** A tap that comes sooner than this after a card has appeared was meant for the one before. */
const REACTION_MS = 600;

interface Props {
  icon: LucideIcon;
  title: string;
  isBusy?: boolean;
  /** A guest who cannot act gets none. */
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** Something that the session waits for a person to decide. */
export function Card({ icon: Icon, title, isBusy, actions, children }: Props) {
  const [isFresh, setFresh] = useState(true);
  useEffect(() => {
    announcement.value = title;
    const timer = setTimeout(() => setFresh(false), REACTION_MS);
    return () => clearTimeout(timer);
  }, [title]);
  return (
    <section class="card" aria-label={title}>
      <h2>
        <Icon /> {title}
      </h2>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div class="card-body" tabIndex={0}>
        {children}
      </div>
      {actions && (
        <fieldset class="actions" disabled={isFresh || isBusy || !broker.isOpen}>
          {actions}
        </fieldset>
      )}
    </section>
  );
}
