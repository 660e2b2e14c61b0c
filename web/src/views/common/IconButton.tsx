import type { LucideIcon } from "lucide-preact";

interface Props {
  icon: LucideIcon;
  label: string;
  onClick(): void;
  class?: string;
  disabled?: boolean;
}

export function IconButton({ icon: Icon, label, class: look = "", ...attributes }: Props) {
  return (
    <button type="button" class={`icon-button ${look}`} aria-label={label} title={label} {...attributes}>
      <Icon />
    </button>
  );
}
