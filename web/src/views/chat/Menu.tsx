import { useEffect } from "preact/hooks";
import type { MenuItem } from "../../wire";
import type { Completions } from "./completions";

export const MENU_ID = "completions";

export function optionId(index: number): string {
  return `${MENU_ID}-${index}`;
}

/** The focus stays in the input, which moves through this list with its arrow keys. */
export function Menu({ completions, onPick }: { completions: Completions; onPick(item: MenuItem): void }) {
  const { items, chosen } = completions;
  useEffect(() => {
    document.getElementById(optionId(chosen))?.scrollIntoView({ block: "nearest" });
  }, [chosen]);
  return (
    <div id={MENU_ID} class="menu" role="listbox" aria-label="Completions" tabIndex={0}>
      {items.map((item, index) => (
        <button
          type="button"
          id={optionId(index)}
          role="option"
          tabIndex={-1}
          aria-selected={index === chosen}
          aria-disabled={item.unavailable !== null}
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => onPick(item)}
        >
          <strong class="clipped">{item.label}</strong>
          <span class="clipped">{item.unavailable ?? item.help}</span>
          {item.value && <em class="clipped">{item.value}</em>}
        </button>
      ))}
    </div>
  );
}
