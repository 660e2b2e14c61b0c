import { LoaderCircle, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";

interface Props {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
}

/** Fills a view that is empty or has failed, and says what to do. */
export function Notice({ icon: Icon, title, children }: Props) {
  return (
    <div class="notice">
      <Icon />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** It fades in late, so a quick load never shows it. */
export function Loading({ what }: { what: string }) {
  return (
    <p class="loading late" role="status">
      <LoaderCircle class="spin" /> {what}…
    </p>
  );
}
