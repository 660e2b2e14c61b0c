import { Paperclip } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { clock, person } from "../../text/format";
import type { Attached, Author, Timestamp } from "../../wire";

/** Of a pasted log or file, the start is enough to recognise it by. */
const FOLDED_LENGTH = 1200;
const UNFOLDED_LENGTH = 200_000;

interface Props {
  text: string;
  author?: Author;
  at?: Timestamp;
  attached?: Attached[];
  /** These say why the agent does not have the message yet. */
  children?: ComponentChildren;
}

/** What a person wrote. It is not Markdown, and is shown as it was typed. */
export function Message({ text, author, at, attached, children }: Props) {
  const [length, setLength] = useState(FOLDED_LENGTH);
  return (
    <article class={`message ${children ? "waiting" : ""}`} aria-label={author ? person(author) : "You"}>
      <div class="bubble">
        <p class="verbatim">{text.slice(0, length).trimEnd()}</p>
        {text.length > length && (
          <button type="button" class="more" onClick={() => setLength(length + UNFOLDED_LENGTH)}>
            Show more
          </button>
        )}
        {attached?.map(({ label }) => (
          <p class="attachment">
            <Paperclip /> {label}
          </p>
        ))}
      </div>
      <p class="byline">
        {author && <span>{person(author)}</span>}
        {at !== undefined && <span>{clock(at)}</span>}
        {children}
      </p>
    </article>
  );
}
