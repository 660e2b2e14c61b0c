import type { ComponentChildren } from "preact";
import type { Run } from "../../text/highlighting";
import { CopyButton } from "./CopyButton";
import { useHighlighted } from "./hooks";

/** Colours a line, unless the runs are of an earlier text. */
export function coloured(line: string, runs: Run[] | undefined): ComponentChildren {
  if (runs?.map(([, text]) => text).join("") !== line) return line;
  return runs.map(([classes, text]) => (classes ? <span class={classes}>{text}</span> : text));
}

export function Code({ code, language }: { code: string; language: string }) {
  const runs = useHighlighted(code, language);
  return (
    <div class="code">
      <div class="code-title">
        <span>{language}</span>
        <CopyButton text={code} label="Copy the code" />
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <pre tabIndex={0}>
        <code>
          {runs ? code.split("\n").map((line, index) => [coloured(line, runs[index]), "\n"]) : code}
        </code>
      </pre>
    </div>
  );
}
