import { button, conversation, expect, input, inspect, openSession, send, test } from "./support";

test("a thumb completes a command, attaches a photo, unqueues and interrupts @phone", async ({
  page,
  world,
}) => {
  await openSession(page, world);
  await input(page).fill("/co");
  await expect(page.getByRole("option", { name: /^\/compact/ })).toBeVisible();
  await inspect(page, "menu");
  await page.getByRole("option", { name: /^\/context/ }).tap();
  await button(page, "Send").tap();
  await expect(page.locator(".aside")).toContainText("tokens");
  await send(page, "/nonsense");
  await expect(page.locator(".toast")).toContainText("/nonsense");
  await expect(input(page)).toHaveValue("/nonsense");

  // Bytes after its end leave a picture whole, and make it several pieces long.
  const buffer = Buffer.concat([await page.screenshot(), Buffer.alloc(600_000)]);
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: 'my "cart".png', mimeType: "image/png", buffer });
  await expect(page.locator(".chip")).toHaveText(/my__cart_\.png/);
  await send(page, "Why is this cut off?");
  const exchange = await world.model.next();
  expect(exchange.body).toContain("data:image/");
  exchange.say("Because");

  await send(page, "Never mind", "Queue");
  await button(page, "Take back").tap();
  await expect(input(page)).toHaveValue("Never mind");
  await button(page, "Interrupt").tap();
  await expect(conversation(page)).toContainText(/Because.*Interrupted by \w+@web/s);
});

test("a keyboard alone completes, writes two lines, and uses a dialog @desktop", async ({ page, world }) => {
  await openSession(page, world);
  await expect(input(page)).toBeFocused();
  await page.keyboard.type("/renam");
  await expect(page.getByRole("option").first()).toContainText("/rename");
  await page.keyboard.press("Tab");
  await page.keyboard.type("cart\n");
  await expect(page.getByRole("heading", { name: "cart" })).toBeVisible();

  await page.keyboard.type("one");
  await page.keyboard.press("Shift+Enter");
  await input(page).dispatchEvent("keydown", { key: "Enter", isComposing: true });
  await page.keyboard.type("two\n");
  await world.model.says("Three.");
  expect(await world.events("cart", "user")).toMatchObject([{ text: "one\ntwo" }]);

  await button(page, "Details").press("Enter");
  await expect(page.getByRole("dialog")).toContainText("@web, to drive (you)");
  await page.keyboard.press("Escape");
  await expect(button(page, "Details")).toBeFocused();

  await send(page, "/terminal new cat");
  await page.getByLabel("A line to type").pressSequentially("echoed\n");
  await expect(page.locator(".screen")).toHaveText("echoed\nechoed");
});

test("older history comes on scrolling, and the place is kept", async ({ page, world }) => {
  await world.snaga("new", "-d", "-s", "s", "The first message");
  for (let step = 0; step < 4; step++) {
    const names = Array.from({ length: 40 }, (_, index) => `name-${40 * step + index}`);
    await world.model.calls(...names.map((pattern) => ["find_files", { pattern }]));
  }
  await world.model.says("The last reply");
  await page.goto(world.at("/session/1"));
  await expect(conversation(page).getByText("The last reply")).toBeInViewport();
  await expect(conversation(page).getByText("The first message")).toHaveCount(0);

  const calls = page.locator(".call code");
  const top = await conversation(page).evaluate((scroller) => {
    scroller.scrollTop = 0;
    return scroller.querySelector(".call code").textContent;
  });
  await expect(calls.first()).not.toHaveText(top);
  await expect(page.getByText(top, { exact: true })).toBeInViewport();
  await expect(async () => {
    await conversation(page).evaluate((scroller) => scroller.scrollTo(0, 0));
    await expect(conversation(page).getByText("The first message")).toBeInViewport({ timeout: 200 });
  }).toPass();
  await expect(calls).toHaveText(Array.from({ length: 160 }, (_, index) => `name-${index}`));
  await button(page, "Go to the latest").click();
  await expect(conversation(page).getByText("The last reply")).toBeInViewport();
});
