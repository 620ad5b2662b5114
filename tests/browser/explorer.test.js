import assert from "node:assert/strict";
import { after, test } from "node:test";

import { start } from "../server.js";
import { assertFitsItsWidth, open, shows } from "./support.js";

const { server, url } = await start("http", "demo", "--http", "127.0.0.1:0");
after(() => server.kill("SIGKILL"));

const figure = async (page, name) =>
  Number((await page.locator(`dt:text-is("${name}") + dd`).textContent()).replaceAll(",", ""));

// Sets a control, and waits until the page has had the answer.
async function set(page, selector, value, route = "grid") {
  const answered = page.waitForResponse((reply) => reply.url().includes(`/${route}?`));
  await (typeof value === "boolean"
    ? page.setChecked(selector, value)
    : page.fill(selector, String(value)));
  await (await answered).finished();
  await page.waitForTimeout(100);
}

test("the grid follows its controls", async (context) => {
  const page = await open(context, `${url}/explorer`);
  await shows(page, "#cells li.least", "least");
  const wide = await figure(page, "Too high by");
  await set(page, "#width", 6);
  const narrow = await figure(page, "Too high by");
  await set(page, "#conservative", true);
  const conservative = await figure(page, "Too high by");
  assert.ok(wide < narrow && conservative < narrow, `${[wide, narrow, conservative]}`);
  await set(page, "#depth", 2);
  assert.equal(await page.locator("#cells li").count(), 2);
  await page.locator("#suggestions button").first().press("Enter");
  await shows(page, "#verdict", /^True count1\d,\d{3}/);
  await page.click("#scatter", { position: { x: 70, y: 150 } });
  await shows(page, "#verdict", /^True count[12]E/);

  await shows(page, "#size", "Width2,719Depth5Bytes54,380");
  await page.fill("#epsilon", "0.01");
  await shows(page, "#size", "Width272");
  await page.fill("#delta", "2");
  await shows(page, "#size-problem", "between 0 and 1");

  await set(page, "#memory", 16, "race");
  await shows(page, "#race div", "Leaders, the default15 of 15 right, 15 proved");
  await page.selectOption("#k", "10");
  await shows(page, "#race div", /HeavyKeeper\d+ of 10 right, 0 proved/);
  await page.done();
});

test("a pasted text is stepped through, on a phone", async (context) => {
  const page = await open(context, `${url}/explorer`, { viewport: { width: 360, height: 740 } });
  await shows(page, "#source", "simulated plays");
  await assertFitsItsWidth(page);
  await page.click("summary");
  await page.fill("#text", "A a <b> c a");
  await page.getByRole("button", { name: "Count this text" }).click();
  await shows(page, "#source", "5 words, and 3 different");
  await shows(page, "#step-shown", "of 5");
  await set(page, "#counters", 2, "steps");
  await page.fill("#step", "3");
  await page.click("#next");
  await shows(page, "#steppers", "c takes over the least counter, from b, and inherits its 1.");
  await shows(
    page,
    "#steppers",
    "c finds no counter free, so every counter goes down by one, which frees 1.",
  );
  await page.click("#back");
  await shows(page, "#steppers", "b takes a free counter.");
  await page.evaluate(`const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["one two"], "dropped.txt"));
    document.dispatchEvent(new DragEvent("drop", { dataTransfer }))`);
  await shows(page, "#source", "2 words");
  await page.click("#plays");
  await shows(page, "#source", "simulated plays");
  await page.done();
});

test("the explorer's limits refuse with a cause", async () => {
  for (const [path, body, cause] of [
    ["texts", "123", /no words/],
    ["texts", "a ".repeat(3_000_001), /3,000,000 words/],
    ["texts", " ".repeat((16 << 20) + 1), /16 MiB/],
    ["texts/plays/grid?width=8193&depth=1&conservative=false", undefined, /width must be/],
    ["texts/gone", undefined, /no longer has/],
    ["size?epsilon=1e-300&delta=0.5", undefined, /epsilon/],
  ]) {
    const reply = await fetch(`${url}/explorer/${path}`, { method: body ? "POST" : "GET", body });
    assert.match((await reply.json()).error, cause);
  }
});

const shared = process.env.TOPSKETCH_SHARED;

test(
  "a wider sketch counts a novel's hero more closely",
  { skip: !shared && "TOPSKETCH_SHARED is not set" },
  async (context) => {
    const page = await open(context, `${url}/explorer`);
    await shows(page, "#source", "simulated plays");
    await page.setInputFiles("#file", `${shared}/data/text/war-and-peace.ru.txt`);
    await shows(page, "#words-shown", "452,817");
    await page.fill("#words-typed", "100000");
    await page.fill("#word", "Пьер");
    await shows(page, "#verdict", "True count208");
    const narrow = await figure(page, "Too high by");
    await set(page, "#width", 10);
    const wide = await figure(page, "Too high by");
    assert.ok(narrow > 100 && narrow < 600 && wide > 10 && wide < 100, `${[narrow, wide]}`);
    await page.done();
  },
);
