import { ChevronDown, Circle, CircleCheck, ListChecks } from "lucide-preact";
import type { Todo } from "../../wire";

/** The agent's to-do list and its goal, folded to the step that it is at. */
export function Todos({ todos, progress }: { todos: Todo[]; progress: string[] }) {
  if (todos.length + progress.length === 0) return null;
  const done = todos.filter((todo) => todo.done).length;
  const current = todos.find((todo) => !todo.done)?.text ?? progress[0] ?? "All done";
  return (
    <details class="todos">
      <summary>
        <ListChecks />
        {todos.length > 0 && <strong>{`${done} of ${todos.length}`}</strong>}
        <span class="clipped">{current}</span>
        <ChevronDown class="chevron" />
      </summary>
      <ul>
        {todos.map(({ text, done }) => (
          <li class={done ? "done" : ""}>
            {done ? <CircleCheck class="good" /> : <Circle />}
            <span class="for-readers">{done ? "Done:" : "To do:"}</span>
            {text}
          </li>
        ))}
        {progress.map((line) => (
          <li>{line}</li>
        ))}
      </ul>
    </details>
  );
}
