import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { button, conversation, expect, input, inspect, openSession, send, test } from "./support";

test("text stays text, and another port's page gets nothing @desktop", async ({ page, world, context }) => {
  const asked: string[] = [];
  const other = createServer((request, response) => {
    asked.push(request.url);
    response.setHeader("content-type", "text/html").end('<link rel="icon" href="data:,">');
  });
  await once(other.listen(0, "127.0.0.1").unref(), "listening");
  const elsewhere = `http://127.0.0.1:${(other.address() as AddressInfo).port}`;
  const markup = `<img src="${elsewhere}/html" onerror="document.title='run'"><script>document.title='run'</script>`;

  await openSession(page, world);
  await send(page, markup);
  await world.model.says(
    `${markup}\n\nSee ![it](${elsewhere}/image), [this](javascript:alert(1)) and <b>a &amp; b</b>`,
  );
  await expect(page.locator(".reply")).toHaveText(`${markup}See [image: it], this and <b>a & b</b>`);
  await expect(page.locator(".bubble")).toHaveText(markup);
  await expect(conversation(page).locator("img, script, b")).toHaveCount(0);
  await expect(conversation(page).getByRole("link")).toHaveText(["[image: it]"]);
  expect(asked).toEqual([]);
  expect(page.url()).not.toContain("#");
  expect(await context.cookies()).toEqual([]);

  await page.goto(elsewhere);
  const reached = await page.evaluate(async (host) => {
    const socket = new WebSocket(`ws://${host}/socket`);
    const opens = await new Promise((resolve) => {
      socket.onopen = () => resolve(true);
      socket.onerror = () => resolve(false);
    });
    const loads = await fetch(`http://${host}/app.js`, { mode: "no-cors" }).then(Boolean, () => false);
    return { opens, loads, stored: localStorage.length + sessionStorage.length };
  }, new URL(world.address).host);
  expect(reached).toEqual({ opens: false, loads: false, stored: 0 });
});

test("a link gives one session and one role, until it is revoked", async ({ page, world, context }) => {
  await page.goto(new URL(world.address).origin);
  await expect(page.getByRole("heading", { name: "Open your link" })).toBeVisible();
  await inspect(page, "gate");
  await openSession(page, world);
  await world.snaga("new", "-d", "-s", "private");

  await button(page, "Share").click();
  await page.getByLabel("Guest's name").fill("kim");
  await page.getByRole("radio", { name: /^Suggest/ }).check();
  await inspect(page, "share");
  await button(page, "Make a link").click();
  await expect(page.getByRole("img", { name: "The link as a QR code" })).toBeVisible();
  await inspect(page, "link");
  const address = await page.locator(".address code").innerText();
  await button(page, "Close").click();

  const guest = await context.newPage();
  await guest.goto(address);
  await send(guest, "Try a smaller discount", "Suggest");
  await expect(guest.getByText("private")).toHaveCount(0);
  await expect(button(guest, "Accept")).toHaveCount(0);
  await expect(button(page, "1 other attached: kim@link")).toBeVisible();
  await button(page, "Accept").click();
  await world.model.says("Trying it.");
  await expect(conversation(guest)).toContainText("Trying it.");
  expect(await world.events("s", "suggested")).toMatchObject([{ author: { user: "kim" } }]);

  await button(page, "Share").click();
  await button(page, "Revoke kim").click();
  await expect(guest.getByRole("alert")).toContainText("revoked");
  await expect(guest.getByText("Trying it.")).toHaveCount(0);

  await guest.goto(await world.link("s", "sam watch"));
  await expect(guest.getByText("You are watching")).toBeVisible();
  await expect(input(guest)).toHaveCount(0);
  // The guest's tab has not taken the owner's token from this browser.
  await guest.close();
  const owner = await context.newPage();
  await owner.goto(new URL(world.address).origin);
  await expect(owner.getByRole("link", { name: /^private/ })).toBeVisible();
});
