/** A day's use, from an empty list to landed work, with a look at each screen. */

import { button, conversation, expect, input, inspect, send, test } from "./support";

const DISCOUNTED = `def total(items, discount=0):
    """Returns the price of the items, less a discount in percent."""
    full = sum(item.price for item in items)
    return round(full * (100 - discount) / 100, 2)
`;

const REPORT = `The cart now takes a **discount**, and \`total\` rounds to cents.

\`\`\`python
def test_discount():
    assert total([Item(price=19.99)], discount=10) == 17.99
\`\`\`

| Case | Total |
|---|--:|
| No discount | 19.99 |
| 10% off | 17.99 |

- A discount over 100 is *not* refused yet.
- See [rounding](https://docs.example/round) for why 0.5 goes to the even cent.`;

test("work is started in a worktree, followed, reviewed and landed", async ({ page, world, isMobile }) => {
  await page.goto(world.address);
  await expect(page.getByText("No sessions yet")).toBeVisible();
  await inspect(page, "empty");

  await button(page, "New session").click();
  await page.getByLabel("Task").fill("Add a discount to the cart, with a test");
  await page.getByLabel("Name").fill("discount");
  await page.getByLabel("In a worktree").check();
  await inspect(page, "new");
  await button(page, "Start").click();

  const list = "- [x] Read the cart\n- [x] Add the discount\n- [ ] Run the tests";
  const first = await world.model.next();
  first.think("The total is in cart.py.").say("I'll start with the cart.");
  first.end(["read_file", { path: "cart.py" }], ["todo", { list }]);
  await world.model.calls(
    ["write_file", { path: "cart.py", content: DISCOUNTED }],
    ["write_file", { path: "notes/todo.md", content: "Refuse a discount over 100.\n" }],
  );
  const command =
    "printf 'collected 4 items\\n\\033[32mtest_cart.py ..\\033[0m\\n'; until [ -e go ]; do sleep .05; done; rm go";
  await world.model.calls(["shell", { command }]);
  await expect(page.locator(".output")).toHaveText("collected 4 items\ntest_cart.py ..");
  await expect(page.getByText("2 of 3")).toBeVisible();
  await send(page, "Round to cents, please", "Queue");
  await expect(page.getByText("Queued")).toBeVisible();
  await inspect(page, "working");

  const [{ workspace }] = await world.sessions();
  await world.shell(`touch ${workspace}/go`);
  await world.model.calls(["todo", { list: list.replace("[ ]", "[x]") }]);
  const last = await world.model.next();
  expect(last.body).toContain("Round to cents, please");
  last.say(REPORT.slice(0, 120));
  await expect(conversation(page).locator("strong", { hasText: "discount" })).toBeVisible();
  last.say(REPORT.slice(120)).end();
  await expect(button(page, "Interrupt")).toBeHidden();
  await expect(page.locator(".code .hljs-keyword").first()).toHaveText("def");
  await expect(page.getByRole("cell", { name: "17.99" })).toHaveCount(1);
  await inspect(page, "reply");
  await page.locator("summary", { hasText: "Edit" }).first().click();
  await expect(page.locator(".patch-line.added")).toHaveCount(4);
  await expect(button(page, "Go to the latest")).toBeVisible();

  await page.getByRole("link", { name: /^Usage/ }).click();
  await expect(page.getByRole("table", { name: "Cost of each reply" }).getByRole("row")).toHaveCount(5);
  await expect(page.getByRole("region", { name: "Context" })).toContainText("Tool results");
  await expect(page.getByRole("region", { name: "All sessions" })).toContainText("5 requests");
  await inspect(page, "usage");

  await page.getByRole("link", { name: /^Changes/ }).click();
  await expect(page.locator(".patch-line.added")).toHaveCount(5);
  await inspect(page, "changes");
  await button(page, "Revert this file…").last().click();
  await button(page, "Revert").click();
  await expect(page.getByText("1 file", { exact: true })).toBeVisible();
  await button(page, "Land on main…").click();
  await button(page, "Land").click();
  await expect(page.locator(".remark.good")).toBeVisible();
  expect(world.read("cart.py")).toBe(DISCOUNTED);
  expect(await world.shell("git ls-files")).toBe("cart.py");
  if (!isMobile) await expect(input(page)).toBeFocused();
});

test("the list is live, and sorted by who needs me", async ({ page, world, isMobile }) => {
  await page.goto(world.address);
  await world.snaga("new", "-d", "-s", "notes");
  await world.snaga("new", "-d", "-s", "docs", "Explain the cart in the README");
  await world.model.calls(["write_file", { path: "README.md", content: "# The cart\n\nIt adds up.\n" }]);
  await world.model.says("Done.");
  await world.snaga("new", "-d", "-s", "search", "--worktree", "Make the search ignore accents");
  await world.model.calls(["write_file", { path: "search.py", content: "import unicodedata\n" }]);
  await world.model.next();
  await world.snaga("new", "-d", "-s", "deps", "-c", "permission=approval", "Upgrade the dependencies");
  await world.model.calls(["read_file", { path: "cart.py" }], ["find_files", { pattern: "*.txt" }]);
  (await world.model.next())
    .say("The cart uses nothing outside the standard library, so only the **test tools** are behind.")
    .end(["shell", { command: "pip install --upgrade pytest ruff" }]);

  const rows = page.getByRole("navigation", { name: "Sessions" }).getByRole("link");
  await expect(rows).toHaveText([
    /deps.*Needs approval.*pip install.*main.*\$0\.0/,
    /docs.*Explain the cart.*\+3/,
    /search.*snaga\/search\+1/,
    /notes.*No message yet/,
  ]);
  await expect(page).toHaveTitle("(1) snaga");
  if (!isMobile) {
    await rows.first().click();
    await expect(button(page, "Allow once")).toBeEnabled();
  }
  await inspect(page, "list");

  await world.snaga("kill", "-t", "deps");
  await world.snaga("rm", "-t", "notes");
  await expect(rows).toHaveText([/docs/, /search/, /deps/]);
  await rows.last().click();
  await expect(page.getByText(/^Stopped by/)).toBeVisible();
  await page.reload();
  await expect(page.getByText(/^Stopped by/)).toBeVisible();
  expect(await world.events("deps", "reopened")).toEqual([]);
  await send(page, "Go on after all");
  await world.model.says("Going on.");
  await expect(conversation(page)).toContainText("Going on.");
});
