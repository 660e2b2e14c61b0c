import { button, conversation, expect, input, inspect, openSession, send, test } from "./support";

test("commands, edits, hosts, questions and plans wait for an answer", async ({ page, world }) => {
  await openSession(page, world, "-c", "permission=approval");
  const card = page.locator(".card");
  await send(page, "Tidy the cart");
  await world.model.calls(
    ["read_file", { path: "cart.py" }],
    ["shell", { command: "touch made # \u202eevil" }],
  );
  await expect(card.locator(".subject")).toHaveText("touch made # \\u{202e}evil");
  await button(page, "Allow once").click();

  await world.model.calls([
    "edit_file",
    { path: "cart.py", old: "item.price", new: "item.price * item.count" },
  ]);
  expect(world.read("made")).toBe("");
  await expect(card.locator(".patch-line.added")).toContainText("item.price * item.count");
  await expect(button(page, "Deny")).toBeEnabled();
  await inspect(page, "approval");
  await button(page, "Deny, and say why…").click();
  await page.getByLabel("What should the agent do instead?").fill("Items have no count");
  await page.getByRole("dialog").getByRole("button", { name: "Deny" }).click();

  const told = await world.model.next();
  expect(told.body).toContain("Items have no count");
  told.end([
    "ask_user",
    { question: "How should prices be **rounded**?", options: ["To cents", "Not at all"] },
  ]);
  await expect(button(page, "To cents")).toBeEnabled();
  await inspect(page, "question");
  await button(page, "To cents").click();
  await world.model.calls(["ask_user", { question: "And the currency?" }]);
  await expect(card).toContainText("currency");
  await send(page, "Euros", "Answer");
  await world.model.says("Noted.");
  await expect(conversation(page)).toContainText(/answered: To cents.*answered: Euros.*Noted/s);
  await expect(input(page)).toHaveValue("");

  await send(page, "/permission auto");
  await send(page, "Look the rate up");
  await world.model.calls(["web_fetch", { url: "https://rates.example/eur" }]);
  await expect(card.locator(".subject")).toContainText("rates.example");
  await button(page, "Deny").click();
  await world.model.says("Then I will not.");
  await expect(button(page, "Interrupt")).toBeHidden();

  await send(page, "/mode plan");
  await send(page, "Plan the change");
  await world.model.says("1. Round in `total`.\n2. Add a test.");
  await button(page, "Proceed").click();
  await world.model.says("Under way.");
  await expect(conversation(page)).toContainText("Under way.");
  await expect(card).toBeHidden();
});

test("of two who answer at once one wins, and the other is told who @desktop", async ({ page, world }) => {
  // This page hears nothing while `held` is set, so it still shows the approval when it answers.
  let held: (() => void)[] | undefined;
  await page.routeWebSocket("**/socket", (socket) => {
    socket
      .connectToServer()
      .onMessage((data) => (held ? held.push(() => socket.send(data)) : socket.send(data)));
  });
  await openSession(page, world, "-c", "permission=approval");
  await send(page, "Go");
  await world.model.calls(["shell", { command: "echo once >> ran" }]);
  await expect(button(page, "Deny")).toBeEnabled();
  held = [];

  const guest = await page.context().newPage();
  await guest.goto(await world.link("s", "kim drive"));
  await button(guest, "Allow once").click();
  await world.model.says("It ran.");
  await button(page, "Deny").click();
  for (const release of held) release();
  held = undefined;
  await expect(page.locator(".toast")).toContainText("kim@link has already approved that");
  await expect(conversation(page)).toContainText("Approved by kim@link");
  expect(world.read("ran")).toBe("once\n");
});

test("a page that nobody looks at notifies, and withdraws it @desktop", async ({ page, world, context }) => {
  await context.grantPermissions(["notifications"]);
  await openSession(page, world, "-c", "permission=approval");
  await button(page, "Turn notifications on").click();
  await expect(button(page, "Turn notifications off")).toBeVisible();
  // A headless page always has the focus.
  await page.evaluate(() => {
    document.hasFocus = () => false;
    dispatchEvent(new Event("blur"));
  });
  await expect.poll(async () => (await world.sessions())[0].in_view).toBe(false);

  const notifications = () =>
    page.evaluate(async () => {
      const shown = await (await navigator.serviceWorker.ready).getNotifications();
      return shown.map(({ title, body, data }) => [title, body, data]);
    });
  await world.snaga("send", "-t", "s", "Go");
  await world.model.calls(["shell", { command: "touch made" }]);
  await expect.poll(notifications).toEqual([["s: Needs approval", "touch made", "/session/1"]]);
  await world.snaga("approve", "-t", "s");
  await expect.poll(notifications).toEqual([]);
  await world.model.says("Made.");
  await expect.poll(notifications).toEqual([["s: Finished", "Go", "/session/1"]]);
});
