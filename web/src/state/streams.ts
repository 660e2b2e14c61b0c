/** Text that is still streaming. The event that completes it takes its place. */

import { signal } from "@preact/signals";
import type { Delta, Event, Seq } from "../wire";

/** Of thinking, arguments and output, only the end is shown while they stream. */
const TAIL_LENGTH = 16 << 10;

export class Streams {
  readonly reply = signal("");
  readonly thinking = signal("");
  readonly calls = signal("");
  readonly outputs = signal<Record<Seq, string>>({});

  add({ source, reset, text }: Delta): void {
    const grown = (before = "") => (reset ? text : before + text);
    if (source.type === "reply") {
      this.reply.value = grown(this.reply.value);
    } else if (source.type === "thinking" || source.type === "calls") {
      this[source.type].value = grown(this[source.type].value).slice(-TAIL_LENGTH);
    } else if (source.type === "output") {
      const output = grown(this.outputs.value[source.call]).slice(-TAIL_LENGTH);
      this.outputs.value = { ...this.outputs.value, [source.call]: output };
    }
  }

  settle(event: Event): void {
    if (event.type === "turn_ended") {
      this.clear();
    } else if (event.type === "assistant") {
      this.#clearModel();
    } else if (event.type === "tool_result" && event.call in this.outputs.value) {
      const { [event.call]: _ended, ...running } = this.outputs.value;
      this.outputs.value = running;
    }
  }

  clear(): void {
    this.#clearModel();
    this.outputs.value = {};
  }

  #clearModel(): void {
    this.reply.value = "";
    this.thinking.value = "";
    this.calls.value = "";
  }
}
