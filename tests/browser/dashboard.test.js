import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { dirname } from "node:path";
import { test } from "node:test";

import { binary } from "../server.js";
import { BREAKOUT, daysAgo, folder, serve } from "./service.js";
import { assertFitsItsWidth, downloaded, keys, open, shows } from "./support.js";

test("an empty server shows commands that work", async (context) => {
  const { url } = await serve(context);
  const page = await open(context, url);
  await shows(page, "#empty", "No events yet");
  const env = { ...process.env, PATH: `${dirname(binary)}:${process.env.PATH}` };
  execSync(await page.textContent("#commands"), { env, stdio: "ignore" });
  await shows(page, "#summary", "1,000,001 in all");
  await shows(page, "#edges", /edge-.*(just now|seconds ago)/);
  assert.ok(await page.isHidden("#empty"));
  assert.ok(await page.isHidden("#simulated"));
  assert.equal((await fetch(`${url}/explorer`)).status, 404);
  await page.done();
});

test("each control changes the list, and the URL keeps the choice", async (context) => {
  const { url, create, add } = await serve(context);
  await Promise.all([create("a"), create("b")]);
  const yesterday = daysAgo(1);
  await add([
    { key: "old", group: "DE", weight: 50, time: yesterday },
    { key: "rising", group: "DE", weight: 40, time: yesterday },
    { key: "rising", group: "DE", weight: 20 },
    { key: "late", time: 1 },
    ...Array.from({ length: 30 }, (_, key) => ({ key, group: "FR" })),
  ]);
  await add([{ key: "other" }], "b");
  const page = await open(context, url);
  await shows(page, "#rows tr", /^1rising.*▲ 160exact42\.9%/);
  await shows(page, "#rows tr", /^2old.*▼ 1/);
  await shows(page, "#figures", "Late events1");
  await shows(page, "#unlisted", "no unlisted key is above 1");

  await page.getByLabel("Rows").selectOption("10");
  await page.locator("#rows tr").nth(10).waitFor({ state: "detached" });
  await page.getByLabel("Group").first().fill("de");
  await page.keyboard.press("Enter");
  await shows(page, "#title", "in DE");
  await shows(page, "#summary", "110 in all");
  await page.locator("#window").selectOption("1d");
  await shows(page, "#summary", /^20 in all/);
  await page.reload();
  await shows(page, "#summary", /^20 in all/);
  assert.deepEqual(await keys(page), ["rising"]);
  await page.goBack();
  await shows(page, "#summary", "110 in all");

  await page.getByRole("button", { name: "old" }).press("Enter");
  await shows(page, "#name", "old");
  await shows(page, "#totals dd", /^50$/);
  assert.equal(await page.locator("#slices > div").count(), 7);
  await add([{ key: "old", group: "DE", weight: 100 }]);
  await shows(page, "#rows tr", /^1old/);
  assert.equal(await page.textContent(":focus"), "old");
  await page.fill("#key", "never");
  await page.getByRole("button", { name: "Look up" }).click();
  await shows(page, "#name", "never");
  await shows(page, "#totals dd", /^0$/);

  await page.locator("#chart").selectOption("b");
  await shows(page, "#rows", "other");
  await page.done();
});

test("Rising gives each row's proved gain and sparkline, by either rank", async (context) => {
  const { url, create, add } = await serve(context);
  await create("a");
  await add(BREAKOUT);
  const page = await open(context, url, { expected: /409/ });
  await page.getByRole("link", { name: "Rising" }).click();
  await shows(page, "#rows tr", /^1grower.*\+50150100$/);
  await shows(page, "#rows tr", /^2newcomer.*\+40400$/);
  assert.deepEqual(await keys(page), ["grower", "newcomer"]);
  await page.getByRole("img", { name: "From 0.00% to 8.00%, and at most 8.00%" }).waitFor();

  await page.getByLabel("Rank by").selectOption("relative");
  await page.reload();
  await shows(page, "#rows tr", /^1newcomer.*\+406\.3400$/);
  const { name, lines } = await downloaded(page);
  assert.match(name, /^a-rising-all-\d{8}T000000Z\.csv$/);
  assert.equal(
    lines[0],
    "rise_lower,rise_upper,lower,upper,baseline_lower,baseline_upper,certain,group,key",
  );
  assert.match(lines[1], /^6\.32\d+,6\.32\d+,40,40,0,0,true,,newcomer$/);

  await page.getByLabel("Baseline").selectOption("1d");
  await shows(page, "#summary", "the baseline has no events");
  assert.deepEqual(await keys(page), []);
  await page.done();
});

test("the reader can go back as far as is kept, and no further", async (context) => {
  const { url, call, create, add } = await serve(context);
  await create("a");
  await add([0, 1, 2, 3].map((days) => ({ key: `${days} days ago`, time: daysAgo(days) })));
  await call("PATCH", "a", { window: "1d", keep: "4d" });
  const page = await open(context, url);
  await shows(page, "#rows", "0 days ago");
  await page.getByRole("button", { name: "Earlier" }).click();
  await shows(page, "#rows", "1 days ago");
  await page.reload();
  await shows(page, "#rows", "1 days ago");
  assert.doesNotMatch(await page.textContent("#range"), /now/);
  await page.getByLabel("Until").press("Home");
  await shows(page, "#rows", "3 days ago");
  assert.ok(await page.isDisabled("#earlier"));
  assert.match((await downloaded(page)).lines[1], /,3 days ago$/);
  await page.getByRole("button", { name: "Later" }).click();
  await shows(page, "#rows", "2 days ago");
  await page.getByRole("button", { name: "Now", exact: true }).click();
  await shows(page, "#rows", "0 days ago");
  assert.doesNotMatch(page.url(), /end=/);

  await page.goto(`${url}/?end=2001-01-01T00:00:00Z`);
  await shows(page, "#summary", "no longer kept");
  assert.deepEqual(await keys(page), ["3 days ago"]);
  await page.done();
});

test("the heading gives the range's real start", async (context) => {
  const { url, call, add } = await serve(context);
  await call("PUT", "a", { window: "1h", every: "1m" });
  await add([{ key: "now" }]);
  const before = new Date();
  const page = await open(context, `${url}/?window=1m`, { timezoneId: "UTC", locale: "en-GB" });
  await shows(page, "#range", "until now");
  const [, hour, minute] = /^From (\d+):(\d+) until/.exec(await page.textContent("#range"));
  const minutes = [before, new Date()].map((time) => time.toISOString().slice(11, 16));
  assert.ok(minutes.includes(`${hour.padStart(2, "0")}:${minute}`), `${hour}:${minute}`);
  await page.done();
});

test("the page stays with its chart, and never shows another's rows", async (context) => {
  const { url, call, create, add } = await serve(context);
  await create("m");
  await add([{ key: "mine" }], "m");
  const page = await open(context, `${url}/?k=50`, { expected: /40[04]/ });
  await shows(page, "#rows", "mine");
  assert.equal(new URL(page.url()).search, "?chart=m&k=50");
  await create("a");
  await page.locator('#chart option[value="a"]').waitFor({ state: "attached" });
  assert.equal(await page.inputValue("#chart"), "m");

  const held = page.waitForRequest(/a\/top/);
  await page.route(/a\/top/, () => {}, { times: 1 });
  await page.locator("#chart").selectOption("a");
  await held;
  assert.equal(await page.getAttribute("#answers", "aria-busy"), "true");

  await page.goto(`${url}/?chart=m`);
  await shows(page, "#rows", "mine");
  await call("DELETE", "m");
  await shows(page, "#problem", "There is no chart “m”");
  assert.ok(await page.isHidden("#rows"));
  await page.goto(`${url}/?chart=a&window=5m`);
  await shows(page, "#summary", "whole slices");
  await page.done();
});

test("a download is of the group that is typed, and is named after it", async (context) => {
  const { url, create, add } = await serve(context);
  await create("a");
  await add(["DE", "a/b"].map((group) => ({ key: `of ${group}`, group })));
  const page = await open(context, `${url}/?group=DE`);
  await shows(page, "#rows", "of DE");
  await page.fill("#group", "a/b");
  const { name, lines } = await downloaded(page);
  assert.match(name, /^a-top-a_b-\d{8}T000000Z\.csv$/);
  assert.equal(lines[0], "count,lower,upper,certain,start,end,group,key");
  assert.deepEqual(
    lines.slice(1).map((line) => line.split(",").slice(-2)),
    [["a/b", "of a/b"]],
  );
  await page.done();
});

test("a key or a group that is nearly right gets suggestions", async (context) => {
  const { url, create, add } = await serve(context);
  await create("a");
  await add(["Top", "Night Drive"].map((key, at) => ({ key, group: "DE", weight: 9 - at })));
  const page = await open(context, `${url}/?k=1&group=Germ`);
  await shows(page, "#no-group", "no group of exactly this name");
  await page.locator("#no-group").getByRole("button", { name: "DE" }).click();
  await shows(page, "#rows", "Top");
  assert.equal(await page.textContent("#no-group"), "");

  for (const typed of ["Night Drive ", "night drive", "drive"]) {
    await page.fill("#key", typed);
    await page.keyboard.press("Enter");
    await shows(page, "#remark", "This exact key did not come");
    await page.locator("#remark").getByRole("button", { name: "Night Drive" }).click();
    await shows(page, "#totals dd", /^8$/);
  }
  await page.done();
});

test("a refresh keeps the selection, the scroll and the focus", async (context) => {
  const { url, create, add } = await serve(context);
  const long = "long ".repeat(200).trim();
  const weighing = (weight, ...names) => add(names.map((key) => ({ key, weight })));
  await create("a");
  await weighing(3, long);
  await weighing(2, "second");
  await weighing(1, "third");
  const page = await open(context, `${url}/?k=3`);
  await shows(page, "#name", "long");
  const selected = () => page.evaluate("String(getSelection())");

  await page.locator("#name bdi").selectText();
  await page.locator("#name").evaluate((name) => (name.scrollTop = 40));
  await weighing(10, "second");
  await shows(page, "#rows tr", /^1second/);
  assert.equal(await selected(), long);
  assert.equal(await page.locator("#name").evaluate((name) => name.scrollTop), 40);

  await page.locator("#rows bdi", { hasText: "third" }).selectText();
  await weighing(20, "third");
  await shows(page, "#rows tr", /^1third/);
  assert.equal(await selected(), "third");

  await page.getByRole("button", { name: "second" }).focus();
  await weighing(100, "x", "y", "z");
  await shows(page, "#rows tr", /^3z/);
  assert.equal(await page.textContent(":focus"), "y");
  await page.keyboard.press("Tab");
  assert.equal(await page.textContent(":focus"), "z");
  await page.done();
});

test("keys are shown as they are, and never alike", async (context) => {
  const { url, create, add } = await serve(context);
  const scotland = "\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
  const whole = [scotland, "🇩🇪", "👨‍👩‍👧", "❤️‍🔥", "1️⃣", "می‌خواهم", "שלום!"];
  const alike = ["a b", "a  b", "a   b", "a b ", " a b", "a\u00a0b", "a\u200db", "ab"];
  const long = ["1", "2"].map((end) => `x${"😀".repeat(300)}${end}`);
  await create("a");
  await add([...whole, ...alike, ...long].map((key, at) => ({ key, weight: 99 - at })));
  const page = await open(context, url);
  await shows(page, "#rows", "ab");
  const texts = await keys(page);
  assert.deepEqual(texts.slice(0, whole.length), whole);
  assert.match(texts.slice(-2).join(), /^x😀+…😀+1,x😀+…😀+2$/u);
  assert.equal(await page.locator("#rows bdi:dir(rtl)").count(), 2);

  const pictures = new Set();
  for (const at of alike.keys()) {
    const button = page.locator("#rows button").nth(whole.length + at);
    pictures.add((await button.screenshot()).toString("base64"));
  }
  assert.equal(pictures.size, alike.length);
  assert.equal(await page.locator("#rows .blank").count(), 7);
  await page.done();
});

test("late events, a small budget and a huge key each give their cause", async (context) => {
  const { url, create, add } = await serve(context);
  await create("a", { memory: "1KiB" });
  await add([{ key: "late", time: 1 }]);
  const page = await open(context, `${url}/?k=500`);
  await shows(page, "#empty", /too late.*1 event had a time before the window of 7 days/s);

  await add(Array.from({ length: 20_000 }, (_, key) => ({ key })));
  await shows(page, "#summary", /may not belong.*1 KiB.*only \d+ of the 500 rows/);

  await create("huge");
  await add([{ key: "é".repeat(20_000) }], "huge");
  await page.locator("#chart").selectOption("huge");
  await shows(page, "#remark", "too long for a URL");
  await page.click("#rows button");
  await page.reload();
  await shows(page, "#remark", "too long for a URL");
  await shows(page, "#link", "Live");
  await page.done();
});

test("keys stay text, in the page and in its CSV", async (context) => {
  const { url, create, add } = await serve(context);
  const markup = '<img src=x onerror="document.title=1">';
  await create("a");
  await add([
    { key: markup, group: markup, weight: "9007199254740993" },
    { key: "=1+1", weight: 2 },
    { key: "a\u202eb" },
  ]);
  const page = await open(context, url, {
    viewport: { width: 360, height: 740 },
    colorScheme: "dark",
  });
  await shows(page, "#reading", markup);
  assert.deepEqual(await keys(page), [markup, "=1+1", "a\\u{202e}b"]);
  assert.equal(await page.locator("main img").count(), 0);
  await assertFitsItsWidth(page);
  const { lines } = await downloaded(page);
  assert.match(lines[1], /^9007199254740993,.*,"<img src=x onerror=""document.title=1"">"$/);
  assert.match(lines[2], /^2,2,2,true,.*,'=1\+1$/);
  assert.match(
    (await fetch(url)).headers.get("content-security-policy"),
    /^default-src 'none'; script-src 'self';/,
  );
  await page.done();
});

test("a lost connection shows, and mends itself", async (context) => {
  const data = ["--data", folder(context)];
  const { server, url, create, add } = await serve(context, { options: data });
  await create("a");
  await add([{ key: "before" }]);
  const page = await open(context, url, { expected: /ERR_CONNECTION|ERR_EMPTY/ });
  await shows(page, "#link", "Live");
  server.kill("SIGKILL");
  await once(server, "exit");
  await shows(page, "#link", "Connection lost");
  await serve(context, { options: data, address: new URL(url).host });
  await add([{ key: "after" }]);
  await shows(page, "#rows", "after");
  await shows(page, "#link", "Live");
  await page.done();
});
