import type { AnchorHTMLAttributes, ComponentChildren } from "preact";
import { go } from "../../state/route";

interface Props extends Pick<AnchorHTMLAttributes, "class" | "aria-current" | "aria-label"> {
  to: string;
  children: ComponentChildren;
}

/** A link within the page. With a modifier key it opens as any other link does. */
export function Link({ to, children, ...attributes }: Props) {
  const follow = (event: MouseEvent) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a href={to} onClick={follow} {...attributes}>
      {children}
    </a>
  );
}
