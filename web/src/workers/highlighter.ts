/** Answers each job with the runs of its lines. They are data, so the page never parses markup. */

import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import cpp from "highlight.js/lib/languages/cpp";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import markdown from "highlight.js/lib/languages/markdown";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { Highlighted, Job, Run } from "../text/highlighting";

const lowlight = createLowlight({
  bash,
  c,
  cpp,
  css,
  diff,
  go,
  ini,
  java,
  javascript,
  json,
  markdown,
  python,
  ruby,
  rust,
  sql,
  typescript,
  xml,
  yaml,
});
lowlight.registerAlias({ bash: ["shell", "console"] });

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

function highlight({ code, language }: Job): Highlighted {
  if (!lowlight.registered(language)) return null;
  const lines: Run[][] = [[]];
  const add = (node: Node, classes: string): void => {
    if (node.type === "element") {
      for (const child of node.children) add(child, [node.properties.className].flat().join(" "));
    } else if (node.type === "text") {
      node.value.split("\n").forEach((text, index) => {
        if (index > 0) lines.push([]);
        if (text !== "") lines.at(-1)?.push([classes, text]);
      });
    }
  };
  for (const node of lowlight.highlight(language, code).children) add(node, "");
  return lines;
}

self.onmessage = ({ data }: MessageEvent<Job>) => self.postMessage(highlight(data));
