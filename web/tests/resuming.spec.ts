import { button, conversation, expect, input, inspect, openSession, send, test } from "./support";
import { Tunnel } from "./support/tunnel";

test("over a failing network nothing is lost or doubled @phone", async ({ page, world }) => {
  const tunnel = new Tunnel();
  await world.snaga("new", "-d", "-s", "s");
  await page.goto(await tunnel.dig(world));
  await send(page, "first");
  const exchange = (await world.model.next()).say("one ");
  await expect(page.locator(".reply")).toHaveText("one");
  await page.evaluate(() => navigator.serviceWorker.ready);

  // The reply goes on while the page is away.
  tunnel.set("cut");
  await expect(page.getByText("Cannot reach snaga")).toBeVisible();
  exchange.say("two ");
  tunnel.set("open");
  await expect(page.locator(".reply")).toHaveText("one two");

  // The broker stores a message, and the page never hears so.
  tunnel.set("deaf");
  exchange.say("three").end();
  await world.snaga("wait", "-t", "s");
  await send(page, "second", "Queue");
  await world.model.says("four");
  await world.snaga("wait", "-t", "s");
  tunnel.set("cut");
  await expect(page.getByText("Not sent yet")).toBeVisible();
  await input(page).fill("a draft");
  await inspect(page, "offline");

  await page.reload();
  await expect(page.getByRole("heading", { name: "Not connected" })).toBeVisible();
  tunnel.set("open");
  await expect(page.locator(".bubble, .reply")).toHaveText(["first", "one two three", "second", "four"]);
  await expect(input(page)).toHaveValue("a draft");
  expect(await world.events("s", "user")).toHaveLength(2);
  expect(await world.events("s", "queued")).toHaveLength(0);
});

test("a socket that falls silent is replaced when the phone wakes @phone", async ({ page, world }) => {
  const tunnel = new Tunnel();
  await page.clock.install();
  await world.snaga("new", "-d", "-s", "s");
  await page.goto(await tunnel.dig(world));
  await expect(input(page)).toBeVisible();
  tunnel.set("deaf");
  await world.converse("s", "while you slept", "it went on");
  await world.snaga("kill", "-t", "s");
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await page.clock.fastForward("00:11");
  await expect(page.getByText("Cannot reach snaga")).toBeVisible();
  tunnel.set("cut");
  tunnel.set("open");
  await expect(page.locator(".bubble, .reply")).toHaveText(["while you slept", "it went on"]);
  await expect(page.getByText("Stopped · main")).toBeVisible();
  expect(await world.events("s", "reopened")).toEqual([]);
  await world.converse("s", "again", "yes");
  await expect.poll(async () => (await world.sessions())[0].clients).toBe(1);
});

test("the page outlives snaga web and the broker @desktop", async ({ page, world }) => {
  await openSession(page, world);
  const said = page.locator(".bubble, .reply");
  await world.converse("s", "a", "b");
  await expect(said).toHaveText(["a", "b"]);

  await world.killWeb();
  await world.converse("s", "c", "d");
  await send(page, "e");
  await world.serve();
  await world.model.says("f");
  await expect(said).toHaveText([..."abcdef"]);
  await world.snaga("wait", "-t", "s");

  await input(page).fill("g");
  await world.killBroker();
  await input(page).press("Enter");
  await world.model.says("h");
  await expect(said).toHaveText([..."abcdefgh"]);

  await world.snaga("broker", "stop");
  await expect(page.getByText("The broker is not running")).toBeVisible();
  await expect(world.snaga("broker", "status")).rejects.toThrow();
  await button(page, "Start it").click();
  await expect(page.locator(".banner")).toBeHidden();
  await expect(said).toHaveText([..."abcdefgh"]);

  await world.serve("--new-token");
  await expect(page.getByRole("heading", { name: "This link does not work" })).toBeVisible();
  await page.getByLabel("Paste it here").fill(world.address);
  await button(page, "Open").click();
  await page.getByRole("link", { name: /^s / }).click();
  await expect(conversation(page).locator(".bubble")).toHaveText([..."aceg"]);
});
