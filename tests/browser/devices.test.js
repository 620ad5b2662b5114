// The dashboard on a phone, a tablet and a desktop, by touch and by keyboard.

import assert from "node:assert/strict";
import { test } from "node:test";

import { BREAKOUT, daysAgo, serve } from "./service.js";
import { assertAccessible, assertFitsItsWidth, open, shows } from "./support.js";

const WIDTHS = [360, 768, 1280];

// What is wrong with the list's layout: a squeezed key, a broken number, or a part out of its place.
function layoutFaults(list) {
  const faults = [];
  const edge = list.closest(".card").getBoundingClientRect().right;
  for (const part of list.querySelectorAll("td, button, .tag")) {
    const text = part.ownerDocument.createRange();
    text.selectNodeContents(part);
    const lines = new Set([...text.getClientRects()].map(({ top }) => top)).size;
    if (text.getBoundingClientRect().right > edge) faults.push(`outside: ${part.textContent}`);
    if (part.matches(".number") && lines > 1) faults.push(`broken: ${part.textContent}`);
    if (part.matches("button") && part.clientWidth < 130) faults.push(`thin: ${part.textContent}`);
  }
  return faults;
}

test("keys, tags and great counts can all be read, at any width", async (context) => {
  const { url, create, add } = await serve(context);
  const page = await open(context, url);
  for (const [chart, weight] of [
    ["millions", 1_234_567],
    ["most", 1_234_567_890_123_456],
  ]) {
    await create(chart, { memory: "1KiB" });
    const events = Array.from({ length: 900 }, (_, at) => ({
      key: `The Rather Long Title Number ${at}`,
      weight: at === 899 ? weight * 7 : weight,
      time: daysAgo(at < 450 ? 1 : 0),
    }));
    await add(events, chart);
    for (const [view, mark] of [
      ["", ".tag:visible"],
      ["rising", ".sparkline"],
    ]) {
      await page.goto(`${url}/?chart=${chart}&view=${view}&rank=relative`);
      await page.locator(`#rows ${mark}`).first().waitFor();
      for (const width of [320, ...WIDTHS, 700, 1030, 1100]) {
        await page.setViewportSize({ width, height: 800 });
        const faults = await page.locator("#rows").evaluate(layoutFaults);
        assert.deepEqual(faults, [], `${chart} ${view} at ${width} px`);
        await assertFitsItsWidth(page);
      }
    }
  }
  await page.done();
});

async function openBreakout(context, width, options) {
  const { url, create, add } = await serve(context);
  await create("a");
  await add(BREAKOUT);
  const page = await open(context, url, { viewport: { width, height: 800 }, ...options });
  await shows(page, "#rows", "grower");
  return page;
}

// Fails if the control cannot be reached by Tab alone.
async function tabTo(page, role, name) {
  const control = page.getByRole(role, { name });
  await control.waitFor();
  for (let presses = 0; presses < 40; presses++) {
    if (await control.evaluate((it) => it === it.ownerDocument.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  assert.fail(`Tab does not reach ${name}`);
}

for (const width of WIDTHS) {
  test(`by touch at ${width} px, with no fault of accessibility`, async (context) => {
    const page = await openBreakout(context, width, { hasTouch: true, isMobile: true });
    await page.getByRole("button", { name: "grower" }).tap();
    await shows(page, "#name", "grower");
    await shows(page, "#slice", /until now: 150$/);
    const plot = await page.locator("#slices").boundingBox();
    await page.tap("#slices", { position: { x: (plot.width * 4.5) / 7, y: 20 } });
    await shows(page, "#slice", /to .*: 100$/);
    await assertAccessible(page);

    await page.getByRole("link", { name: "Rising" }).tap();
    await shows(page, "#rows", "+50");
    await page.getByRole("button", { name: "Block…" }).tap();
    await assertAccessible(page);
    await page.getByRole("button", { name: "Block everywhere" }).tap();
    await shows(page, "#rows tr", /^1newcomer/);
    await assertAccessible(page);
    await assertFitsItsWidth(page);

    await page.getByRole("link", { name: "Top" }).tap();
    await shows(page, "#title", "Most frequent");
    await page.locator("#window").selectOption("1d");
    await shows(page, "#summary", /^500 in all/);
    await page.tap("#end", { position: { x: 4, y: 10 } });
    await shows(page, "#summary", "Nothing was counted");
    await page.getByRole("button", { name: "Now", exact: true }).tap();
    await shows(page, "#summary", /^500 in all/);
    await page.done();
  });

  test(`by keyboard at ${width} px`, async (context) => {
    const page = await openBreakout(context, width);
    const press = async (role, name, ...keys) => {
      await tabTo(page, role, name);
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("link", "Rising", "Enter");
    await shows(page, "#rows", "+50");
    await press("button", "grower", "Enter");
    await press("slider", "Slice", "ArrowLeft", "ArrowLeft");
    await shows(page, "#slice", /to .*: 100$/);
    assert.match(await page.getAttribute("#slices", "aria-valuetext"), /: 100$/);

    await press("button", "Block…", "Enter");
    await press("button", "Block everywhere", "Enter");
    await shows(page, "#rows tr", /^1newcomer/);
    await press("button", "Unblock grower", "Enter");
    await shows(page, "#rows tr", /^1grower/);
    assert.equal(await page.getAttribute(":focus", "id"), "blocked");
    await page.done();
  });
}
