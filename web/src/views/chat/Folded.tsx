import { ChevronRight } from "lucide-preact";
import { useState } from "preact/hooks";

const TITLE_LENGTH = 200;

/** Text that few will want to read, such as the model's thinking. */
export function Folded({ title, text }: { title: string; text: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="folded" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight class="chevron" />
        <span class="clipped">{title.slice(0, TITLE_LENGTH)}</span>
      </summary>
      {isOpen && <p class="verbatim">{text.trim()}</p>}
    </details>
  );
}
