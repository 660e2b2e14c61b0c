/** Text from commands and files, made safe to judge by eye. */

/** These could hide or reorder a part of what a person approves. Joiners are left, since scripts need them. */
const DECEPTIVE = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

// biome-ignore lint/suspicious/noControlCharactersInRegex: it matches a terminal's escape sequences
const ESCAPE_SEQUENCE = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[ -/]*[0-~])/g;

export function visible(text: string): string {
  return text.replace(DECEPTIVE, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

/** Returns a command's output as a terminal would leave it, without colours or overwritten progress bars. */
export function output(text: string): string {
  const lines = text.replace(ESCAPE_SEQUENCE, "").trimEnd().split("\n");
  return visible(lines.map((line) => line.trimEnd().split("\r").at(-1)).join("\n"));
}

export function lastLines(text: string, count: number): string {
  return text.split("\n").slice(-count).join("\n");
}
