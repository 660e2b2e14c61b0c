import { test as base, expect, type Page } from "@playwright/test";
import axe from "axe-core";
import { World } from "./world";

export { expect };

export const test = base.extend<{ world: World }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
  world: async ({}, use) => {
    const world = new World();
    await world.start();
    await use(world);
    await world.stop();
  },
  // Every test also fails on an exception, and on anything that the content security policy had to stop.
  context: async ({ context }, use) => {
    const faults: string[] = [];
    context.on("weberror", (fault) => faults.push(String(fault.error().stack)));
    context.on("console", (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()));
    await use(context);
    expect(faults).toEqual([]);
  },
});

/** Starts a session named `s`, and opens it. */
export async function openSession(page: Page, world: World, ...flags: string[]): Promise<void> {
  await world.snaga("new", "-d", "-s", "s", ...flags);
  await page.goto(world.at("/session/1"));
}

export const input = (page: Page) => page.getByRole("textbox", { name: "Message" });
export const button = (page: Page, name: string | RegExp) => page.getByRole("button", { name, exact: true });
export const conversation = (page: Page) => page.getByRole("region", { name: "Conversation" });

export async function send(page: Page, text: string, verb = "Send"): Promise<void> {
  await input(page).fill(text);
  await button(page, verb).click();
}

/** Checks a screen in both colour schemes, for access and for its width, and saves it in test-results/screens. */
export async function inspect(page: Page, name: string): Promise<void> {
  if (await page.evaluate(() => !window.axe)) await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    const path = `test-results/screens/${name}-${test.info().project.name}-${colorScheme}.png`;
    await page.screenshot({ path, animations: "disabled" });
    const rules = colorScheme === "dark" ? { runOnly: ["color-contrast"] } : {};
    const { violations } = await page.evaluate(
      (rules) => window.axe.run({ preload: false, ...rules }),
      rules,
    );
    const faults = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
    expect.soft(faults, `${name}, ${colorScheme}`).toEqual([]);
  }
  const overflows = (element: Element) => element.scrollWidth > element.clientWidth;
  for (const area of await page.locator("body, .scroller, dialog").all()) {
    expect.soft(await area.evaluate(overflows), `${name} is too wide`).toBe(false);
  }
}
