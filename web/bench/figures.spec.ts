/** The page's figures, at a phone's size. `cargo bench --bench scale -- web` runs this. */

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { button, conversation, expect, input, openSession, send, test } from "../tests/support";
import type { World } from "../tests/support/world";

const RUNS = 11;
const EVENTS = 100_000;
const ANSWER =
  'It is **done**, with `one` change:\n\n```rust\nfn main() {\n    println!("hello");\n}\n```\n\n';

function quantile(values: number[], share: number): string {
  return values.toSorted((a, b) => a - b)[Math.round((values.length - 1) * share)].toFixed(0);
}

/** Playing 33,333 turns would take many minutes, so the records of one are repeated in the store. */
const REPEAT_LAST_TURN = `
  CREATE TEMP TABLE turn AS SELECT * FROM records WHERE seq >= (SELECT max(seq) FROM records WHERE type = 'user');
  WITH RECURSIVE size(events) AS (SELECT count(*) FROM turn),
    shift(events) AS (SELECT events FROM size UNION ALL
      SELECT shift.events + size.events FROM shift, size WHERE shift.events < ${EVENTS})
  INSERT INTO records (session, seq, at, type, data)
    SELECT session, seq + events AS shifted, at, type, data FROM shift, turn ORDER BY shifted;`;

async function makeLongSession(world: World): Promise<void> {
  await world.snaga("new", "-d", "-s", "long");
  await world.converse("long", "The first question", ANSWER);
  await world.converse("long", "Another question", ANSWER);
  await world.snaga("broker", "stop");
  world.write("../repeat.sql", REPEAT_LAST_TURN);
  const script = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())";
  await world.shell(`python3 -c '${script}' ../home/data/snaga.db < ../repeat.sql`);
  await world.snaga("send", "-t", "long", "--wait", "/clear");
  await world.converse("long", "The last question", `${ANSWER}The last answer.`);
}

test("first content", async ({ browser, world }) => {
  await makeLongSession(world);
  const [{ id, seq }] = await world.sessions();
  const times = [];
  const works = [];
  const sizes = [];
  for (let run = 0; run < RUNS; run++) {
    // Each run has an empty cache. The browser's own start is over before the clock runs.
    const page = await browser.newPage();
    await page.goto(`${new URL(world.address).origin}/licences.txt`);
    await sleep(500);
    await page.addInitScript((last) => {
      window.painted = new Promise((resolve) => {
        const afterPaint = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
        const check = () => document.body?.textContent.includes(last) && afterPaint();
        new MutationObserver(check).observe(document, { childList: true, subtree: true });
      });
    }, "The last answer.");
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
    await page.goto(world.at(`/session/${id}`));
    times.push(await page.evaluate(() => window.painted));
    const { metrics } = await devtools.send("Performance.getMetrics");
    works.push(1000 * metrics.find(({ name }) => name === "TaskDuration").value);
    await page.close();
  }
  for (const name of ["", "app.js", "app.css", "icon.svg", "manifest.json", "service.js", "highlighter.js"]) {
    const url = `${new URL(world.address).origin}/${name}`;
    sizes.push(
      Number((await fetch(url, { headers: { "accept-encoding": "gzip" } })).headers.get("content-length")),
    );
  }
  console.log(`  processor time of the page until then: ${quantile(works, 0.5)} ms`);
  const total = sizes.reduce((sum, size) => sum + size);
  console.log(
    `  ${seq} events: first content in ${quantile(times, 0.5)} ms, at worst ${quantile(times, 1)} ms`,
  );
  console.log(
    `  first load: ${(total / 1000).toFixed(1)} KB, of which the highlighter is ${(sizes.at(-1) / 1000).toFixed(1)} KB`,
  );
});

test("typing during a flood", async ({ page, world }) => {
  await openSession(page, world);
  await send(page, "Flood");
  const exchange = await world.model.next();
  await input(page).focus();
  await page.evaluate(() => {
    window.delays = [];
    const measure = (since) =>
      requestAnimationFrame(() => setTimeout(() => delays.push(performance.now() - since)));
    addEventListener("keydown", (event) => measure(event.timeStamp));
  });

  const words = "the quick brown fox jumps over the lazy dog ".repeat(2);
  let isTyping = true;
  let bytes = 0;
  const began = performance.now();
  const flood = (async () => {
    for (; isTyping; bytes += 20 * ANSWER.length) {
      for (let piece = 0; piece < 20; piece++) exchange.say(ANSWER);
      await sleep(10);
    }
  })();
  await page.keyboard.type(words, { delay: 50 });
  isTyping = false;
  await flood;
  const seconds = (performance.now() - began) / 1000;
  exchange.say("That is all.").end();
  await expect(button(page, "Interrupt")).toBeHidden();
  await expect(conversation(page).getByText("That is all.")).toBeInViewport();
  await expect(input(page)).toHaveValue(words);
  const delays = await page.evaluate(() => window.delays);
  console.log(
    `  ${(bytes / 1000).toFixed(0)} KB of Markdown in ${seconds.toFixed(1)} s: from a key to its paint ${quantile(delays, 0.5)} ms, at worst ${quantile(delays, 1)} ms`,
  );
});

test("idle", async ({ page, world }) => {
  const figure = (file: string, name: string) =>
    Number(
      new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(readFileSync(`/proc/${world.web.pid}/${file}`, "utf8"))[1],
    );
  await openSession(page, world);
  await expect(input(page)).toBeVisible();
  const [pss, rss, own] = ["Pss", "Rss", "Anonymous"].map((name) =>
    (figure("smaps_rollup", name) / 1024).toFixed(1),
  );
  console.log(
    `  snaga web with a page: ${pss} MiB; ${rss} MiB resident, of which ${own} MiB is its own data`,
  );
  await page.context().close();
  // The timers of the page's last requests run out meanwhile.
  await sleep(12_000);
  const before = figure("status", "voluntary_ctxt_switches");
  await sleep(5000);
  console.log(`  without a page: ${figure("status", "voluntary_ctxt_switches") - before} wake-ups in 5 s`);
});
