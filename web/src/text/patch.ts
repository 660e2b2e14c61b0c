/** Reads a unified diff into lines that know their numbers. */

export interface PatchLine {
  /** A `note` is anything between the lines of the files, such as a hunk's header. */
  kind: "added" | "removed" | "same" | "note";
  text: string;
  /** This counts in the old file for a removed line, and else in the new one. */
  number?: number;
}

const HUNK = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@/;

export function readPatch(patch: string): PatchLine[] {
  const lines: PatchLine[] = [];
  const old = { number: 0, left: 0 };
  const now = { number: 0, left: 0 };
  const take = (side: typeof old) => {
    side.left--;
    return side.number++;
  };
  for (const line of patch.replace(/\n$/, "").split("\n")) {
    const text = line.slice(1).replace(/\r$/, "");
    const hunk = HUNK.exec(line);
    if (hunk) {
      Object.assign(old, { number: Number(hunk[1]), left: Number(hunk[2] ?? 1) });
      Object.assign(now, { number: Number(hunk[3]), left: Number(hunk[4] ?? 1) });
      lines.push({ kind: "note", text: line });
    } else if (line.startsWith("+") && now.left > 0) {
      lines.push({ kind: "added", text, number: take(now) });
    } else if (line.startsWith("-") && old.left > 0) {
      lines.push({ kind: "removed", text, number: take(old) });
    } else if (line.startsWith(" ") && now.left > 0) {
      take(old);
      lines.push({ kind: "same", text, number: take(now) });
    } else if (!line.startsWith("--- ")) {
      lines.push({ kind: "note", text: line });
    }
  }
  // The name of a single file stands above its patch already.
  const names = lines.filter(({ kind, text }) => kind === "note" && text.startsWith("+++ "));
  return names.length === 1 ? lines.filter((line) => line !== names[0]) : lines;
}

export function countChanges(lines: PatchLine[]): { added: number; removed: number } {
  const count = (wanted: PatchLine["kind"]) => lines.filter(({ kind }) => kind === wanted).length;
  return { added: count("added"), removed: count("removed") };
}
