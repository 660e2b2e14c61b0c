// Bundles src/ into dist/, which is committed. With --check, it only compares the two.

import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const { outputFiles, metafile } = await build({
  entryPoints: {
    app: "src/main.tsx",
    highlighter: "src/workers/highlighter.ts",
    service: "src/workers/service.ts",
  },
  outdir: "dist",
  bundle: true,
  minify: true,
  metafile: true,
  write: false,
  legalComments: "none",
  target: ["chrome120", "firefox128", "safari17"],
});

/** Returns the licence of each package that has code in the bundle. */
function licences() {
  const inputs = Object.values(metafile.outputs).flatMap((output) => Object.keys(output.inputs));
  const names = inputs.flatMap((path) => /^node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(path)?.[1] ?? []);
  const sections = [...new Set(names)].sort().map((name) => {
    const file = readdirSync(`node_modules/${name}`).find((file) => /^licen[cs]e/i.test(file));
    return `== ${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8").trim()}\n`;
  });
  return sections.join("\n").replaceAll("\r\n", "\n");
}

const files = outputFiles.map(({ path, text }) => [`dist/${basename(path)}`, text]);
files.push(["dist/licences.txt", licences()]);

mkdirSync("dist", { recursive: true });
for (const [path, text] of files) {
  if (!process.argv.includes("--check")) {
    writeFileSync(path, text);
  } else if (readFileSync(path, "utf8") !== text) {
    console.error(`web/${path} is stale; run scripts/build-web`);
    process.exitCode = 1;
  }
}
