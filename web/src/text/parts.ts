/**
 * Cuts Markdown into parts that can be drawn apart. A cut never depends on what follows the next line, so
 * only the last part of a streaming reply is drawn again, however long the reply has grown.
 */

/** A part ends at the first break between blocks after this length. */
const SHORT = 1500;

/** A longer block is cut at a line, and a longer line anywhere. */
const LONG = 8000;

const FENCE = /^ {0,3}(`{3,}|~{3,})(.*)/;
const CONTINUES_BLOCK = /^(\s|[-*+] |\d+[.)] |$)/;

export class Parts {
  #text = "";
  #settled: string[] = [];
  /** The end of the text, which what follows may still change. */
  #open = "";

  of(text: string): string[] {
    if (!text.startsWith(this.#text)) {
      this.#text = "";
      this.#settled = [];
      this.#open = "";
    }
    this.#open += text.slice(this.#text.length);
    this.#text = text;
    for (let cut = findCut(this.#open); cut; cut = findCut(this.#open)) {
      this.#settled.push(this.#open.slice(0, cut.at));
      this.#open = cut.reopening + this.#open.slice(cut.at);
    }
    return [...this.#settled, this.#open];
  }
}

interface Cut {
  at: number;
  /** The next part begins with this, to open a code block that was cut. */
  reopening: string;
}

function findCut(text: string): Cut | undefined {
  const lines = text.slice(0, LONG).split("\n").slice(0, -1);
  let at = 0;
  let fence = "";
  let reopening = "";
  let isAfterBlank = false;
  for (const line of lines) {
    if (at >= SHORT && isAfterBlank && !fence && !CONTINUES_BLOCK.test(line)) return { at, reopening: "" };
    const [, marks, info = ""] = FENCE.exec(line) ?? [];
    if (marks && !fence && !info.includes("`")) {
      fence = marks;
      reopening = `${line.slice(0, 80)}\n`;
    } else if (fence && marks?.startsWith(fence) && info.trim() === "") {
      fence = "";
      reopening = "";
    }
    isAfterBlank = line.trim() === "";
    at += line.length + 1;
  }
  if (text.length <= LONG) return undefined;
  const isInPair = (text.codePointAt(LONG - 1) ?? 0) > 0xffff;
  return { at: at > SHORT ? at : LONG - Number(isInPair), reopening };
}
