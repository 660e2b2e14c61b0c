import { expect, test } from "@playwright/test";
import { FrameReader, frame } from "../src/link/frames";
import { narrate } from "../src/text/narration";
import { Parts } from "../src/text/parts";
import { readPatch } from "../src/text/patch";
import { output } from "../src/text/plain";

test.describe("@desktop", () => {
  test("frames are read however the stream is cut", () => {
    const messages = [{ type: "progress", text: "é".repeat(300) }, { type: "bye" }];
    const stream = Buffer.concat(messages.map(frame));
    for (const size of [1, 3, 4, 5, 100, stream.length]) {
      const reader = new FrameReader();
      const read = [];
      for (let at = 0; at < stream.length; at += size)
        read.push(...reader.read(stream.subarray(at, at + size)));
      expect(read).toEqual(messages);
    }
  });

  test("a text has the same parts whether it streams or comes whole", () => {
    const code = `\`\`\`rust\n${"let a = 1;\n\n".repeat(2000)}\`\`\`\n\n`;
    const text = `${"A paragraph.\n\n".repeat(500)}${code}x${"😀".repeat(9000)}`;
    const streamed = new Parts();
    for (let length = 0; length < text.length; length += 97) streamed.of(text.slice(0, length));
    const parts = new Parts().of(text);
    expect(streamed.of(text)).toEqual(parts);
    expect(parts.filter((part) => part.length > 8000 || !part.isWellFormed())).toEqual([]);
    expect(parts.filter((part) => part.includes("let a") && !part.includes("```rust"))).toEqual([]);
    expect(parts.join("").replaceAll("```rust\n", "")).toBe(text.replace("```rust\n", ""));
    expect(streamed.of("Another")).toEqual(["Another"]);
  });

  test("a line of a patch that looks like a header is still a line", () => {
    const lines = readPatch("--- a/x\n+++ b/x\n@@ -7,2 +9,2 @@\n same\n--- gone\n+++ come\r\n");
    expect(lines.slice(1)).toEqual([
      { kind: "same", text: "same", number: 9 },
      { kind: "removed", text: "-- gone", number: 8 },
      { kind: "added", text: "++ come", number: 10 },
    ]);
  });

  test("output reads as a terminal would leave it", () => {
    expect(output("\x1b[1;31mred\x1b[0m\r\n10%\r100%\n\x1b]0;title\x07\0")).toBe("red\n100%\n\\u{0}");
  });

  test("an event of a later version shows its text, or nothing", () => {
    expect(narrate({ seq: 1, at: 1, type: "novel", text: "It happened" })?.text).toBe("It happened");
    expect(narrate({ seq: 1, at: 1, type: "novel", text: { odd: true } })).toBeUndefined();
  });
});
