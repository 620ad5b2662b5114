import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { after, test } from "node:test";

import { binary, start } from "../server.js";
import { assertAccessible, assertFitsItsWidth, open, shows } from "./support.js";

const { server, url } = await start("http", "demo", "--http", "127.0.0.1:0");
after(() => server.kill("SIGKILL"));

const folder = mkdtempSync(join(tmpdir(), "topsketch-explorer-"));
symlinkSync(resolve(binary), join(folder, "topsketch"));
after(() => rmSync(folder, { recursive: true }));

const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };
const FAILED_REQUEST = /Failed to load resource/;

// An input marks its cards as working at once, so this cannot pass before the answer is shown.
const settled = (page) =>
  page.waitForSelector(
    'main:has(#source:not(:empty)):has(#loading:empty):not(:has([data-state="working"]))',
  );

async function explorer(context, options) {
  const page = await open(context, `${url}/explorer`, options);
  await settled(page);
  return page;
}

async function set(page, selector, value) {
  await (typeof value === "boolean"
    ? page.setChecked(selector, value)
    : page.fill(selector, String(value)));
  await settled(page);
}

async function paste(page, text) {
  if (!(await page.isVisible("#text"))) await page.click("summary");
  await page.fill("#text", text);
  await page.getByRole("button", { name: "Count this text" }).click();
}

function write(name, content) {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

async function chooseFile(page, name, content) {
  await page.setInputFiles("#file", write(name, content));
  await settled(page);
}

// Keeps the next matching request from the server until `release` is called.
async function hold(page, pattern) {
  const events = new EventEmitter();
  const [arrived, released] = [once(events, "arrived"), once(events, "released")];
  const wait = (route) => {
    events.emit("arrived", route.request());
    return released.then(() => route.fallback());
  };
  await page.route(pattern, wait, { times: 1 });
  return { arrived, release: () => events.emit("released") };
}

const figure = async (page, name) =>
  Number((await page.locator(`dt:text-is("${name}") + dd`).textContent()).replaceAll(",", ""));

test("the grid, the calculator and the lists follow their controls", async (context) => {
  const page = await explorer(context);
  const wide = await figure(page, "Too high by");
  await set(page, "#width", 6);
  const narrow = await figure(page, "Too high by");
  await set(page, "#conservative", true);
  const conservative = await figure(page, "Too high by");
  assert.ok(wide < narrow && conservative < narrow, `${[wide, narrow, conservative]}`);
  await set(page, "#depth", 2);
  assert.equal(await page.locator("#cells li").count(), 2);

  await shows(page, "#size", "Width2,719Depth5Bytes54,380");
  for (const [typed, width] of [
    ["0.01", 272],
    ["0.1%", 2719],
    [" 0,5 % ", 544],
    ["1/50", 136],
    ["1e-4", 27183],
  ]) {
    await set(page, "#epsilon", typed);
    assert.equal(await figure(page, "Width"), width, typed);
  }
  for (const typed of ["2", "100%", "%", ""]) {
    await set(page, "#delta", typed);
    assert.match(await page.textContent("#size-problem"), /δ as a number between 0 and 1/);
    assert.equal(await page.textContent("#size"), "");
  }

  await set(page, "#memory", 10);
  const leaders = page.locator("#race div", { hasText: "Leaders" });
  const kept = await leaders.locator("tbody tr").count();
  assert.match(await leaders.textContent(), new RegExp(`kept only ${kept} words`));
  await set(page, "#memory", 16);
  assert.match(await leaders.textContent(), /15 of 15 right, 15 proved/);
  assert.doesNotMatch(await leaders.textContent(), /kept only/);
  await page.selectOption("#k", "10");
  await shows(page, "#race div", /HeavyKeeper\d+ of 10 right, 0 proved/);
  await page.done();
});

// Runs the page's command for each list in a shell, and compares keys, counts and proofs.
async function assertCommandsAgree(page) {
  if (await page.isVisible("#download")) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
    await download.saveAs(join(folder, download.suggestedFilename()));
  }
  const lists = await page.locator("#race tbody").evaluateAll((bodies) =>
    bodies.map((body) =>
      [...body.rows].map((row) => ({
        key: row.querySelector("bdi").textContent,
        count: Number(row.cells[1].textContent.replaceAll(",", "")),
        certain: Boolean(row.querySelector(".good")),
      })),
    ),
  );
  assert.equal(lists.length, 6);
  for (const [index, list] of lists.entries()) {
    await page.selectOption("#algorithm", { index });
    const command = await page.textContent("#command");
    const printed = execFileSync("sh", ["-c", `PATH=.; ${command} -o json`], {
      cwd: folder,
      stdio: "pipe",
    });
    const isTruth = index === 0;
    const rows = JSON.parse(printed).rows.map(({ key, count, certain }) => ({
      key,
      count,
      certain: certain && !isTruth,
    }));
    assert.deepEqual(rows, list, command);
  }
}

test("the command under the lists prints those lists", async (context) => {
  const page = await explorer(context);
  await set(page, "#words-typed", 30_001);
  await assertCommandsAgree(page);

  // Several times 128 KiB, so that threads would share it, with a name that a shell must quote.
  const plays = await (await fetch(`${url}/explorer/texts/plays/words?words=25000`)).text();
  await chooseFile(page, "-it's $HOME.csv", plays.replaceAll(" ", "").replaceAll("·", ""));
  await set(page, "#memory", 12);
  assert.equal(await page.isVisible("#download"), false);
  await assertCommandsAgree(page);
  await set(page, "#words-typed", 9000);
  await assertCommandsAgree(page);
  await page.done();
});

test("a word is found however it is typed, or said to be missing", async (context) => {
  const page = await explorer(context);
  await page.locator("#suggestions button").first().click();
  await settled(page);
  const [title, count] = [await page.inputValue("#word"), await figure(page, "True count")];
  assert.ok(count > 10_000);
  for (const typed of [title.toLowerCase(), ` ${title.toUpperCase().replace("·", "-")} `]) {
    await set(page, "#word", typed);
    assert.equal(await page.textContent("#followed"), title);
    assert.equal(await figure(page, "True count"), count);
  }
  await set(page, "#word", title.slice(0, 5));
  assert.match(await page.textContent("#followed"), /is not among the words read/);
  await page.locator("#similar button").first().press("Enter");
  await settled(page);
  assert.equal(await figure(page, "True count"), count);
  assert.equal(await page.locator("#followed:focus").count(), 1);

  await page.fill("#word", "");
  await page.keyboard.insertText("語".repeat(30_000));
  await settled(page);
  assert.match(await page.textContent("#followed"), /^語+.* is not among/);
  await assertFitsItsWidth(page);
  await page.done();
});

test("a dragged word is followed, and only a dropped file replaces the text", async (context) => {
  const page = await explorer(context, { viewport: { width: 1280, height: 1400 } });
  await set(page, "#word", "sky");
  const dragged = page.locator("#cells .sharers bdi").first();
  const word = await dragged.textContent();
  for (const target of ["#verdict", "#word"]) {
    await dragged.selectText();
    await dragged.hover();
    await page.mouse.down();
    // The first move only starts the drag.
    for (const x of [20, 30]) await page.hover(target, { position: { x, y: 10 } });
    await page.mouse.up();
    await settled(page);
    assert.match(await page.textContent("#source"), /simulated plays/);
  }
  assert.equal(await page.inputValue("#word"), word);
  assert.equal(await page.textContent("#followed"), word);

  await page.evaluate(`const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File(["one two"], "<b>dropped.txt"));
    document.dispatchEvent(new DragEvent("drop", { dataTransfer }))`);
  await shows(page, "#source", "<b>dropped.txt has 2 words");
  await page.done();
});

test("the text chosen last is the one shown, even if it was chosen before", async (context) => {
  const page = await explorer(context);
  await chooseFile(page, "again.txt", "one two");
  await page.click("#plays");
  await shows(page, "#source", "simulated plays");
  assert.equal(await page.inputValue("#file"), "");
  await chooseFile(page, "again.txt", "one two three");
  assert.match(await page.textContent("#source"), /again.txt has 3 words/);

  const slow = await hold(page, /texts\?/);
  await page.setInputFiles("#file", write("slow.txt", "slow"));
  const [request] = await slow.arrived;
  await shows(page, "#loading", "Reading slow.txt…");
  await chooseFile(page, "quick.txt", "quick quick");
  slow.release();
  await (await request.response()).finished();
  await set(page, "#depth", 2);
  assert.match(await page.textContent("#source"), /quick.txt has 2 words/);
  assert.equal(await page.textContent("#followed"), "quick");
  await shows(page, "#race div", "Only 1 different word to list.");
  await page.done();
});

test("a file that is not UTF-8 is read once its encoding is named", async (context) => {
  const page = await explorer(context);
  await chooseFile(page, "western.txt", Buffer.from("café thé café", "latin1"));
  assert.match(await page.textContent("#problem"), /Choose its encoding, or save it as/);
  await page.locator("#encoding:focus").selectOption("windows-1252");
  await settled(page);
  assert.equal(await page.isVisible("#problem"), false);
  await shows(page, "#race tr", "café2");
  await assertCommandsAgree(page);

  await chooseFile(page, "wide.txt", Buffer.from("\ufeffмир мир", "utf16le"));
  await shows(page, "#race tr", "мир2");
  assert.equal(await page.isVisible("#encoding"), false);
  await chooseFile(page, "archive.tar", "name\0\0\0");
  assert.match(await page.textContent("#problem"), /not plain text.*still shows the text/);
  await set(page, "#depth", 2);
  assert.equal(await page.isVisible("#problem"), false);
  await page.done();
});

test("Back finds the settings and their numbers as they were", async (context) => {
  const page = await explorer(context, { expected: FAILED_REQUEST });
  await chooseFile(page, "kept.txt", "a b c a b a d e f g a");
  for (const [selector, value] of Object.entries({
    "#words-typed": 9,
    "#word": "b",
    "#width": 4,
    "#conservative": true,
    "#epsilon": "2%",
    "#memory": 11,
    "#counters": 2,
    "#step": 8,
  }))
    await set(page, selector, value);
  const everything = () => page.locator("main").ariaSnapshot();
  const before = await everything();
  await page.getByRole("link", { name: "Dashboard" }).click();
  await page.waitForURL((address) => address.pathname === "/");
  await page.goBack();
  await settled(page);
  assert.equal(await everything(), before);

  for (const body of "wxyz") await fetch(`${url}/explorer/texts`, { method: "POST", body });
  await page.reload();
  await settled(page);
  assert.match(await page.textContent("#source"), /simulated plays/);
  assert.equal(await page.textContent("#words-shown"), "200,000");
  await page.done();
});

test("numbers that lag behind their settings are marked", async (context) => {
  const page = await explorer(context, { ...PHONE, expected: FAILED_REQUEST });
  await paste(page, "a b c a b a");
  await settled(page);
  const slow = await hold(page, /grid\?/);
  await page.fill("#width", "5");
  await slow.arrived;
  await page.fill("#width", "4");
  assert.equal(await page.textContent("#width-shown"), "16");
  await shows(page, "#grid-card", "Updating…");
  await shows(page, "#scatter-card", "Updating…");
  slow.release();
  await settled(page);
  assert.equal(await page.textContent('dt:text-is("Memory") + dd'), "256 B");

  await page.route(/(grid|size)\?/, (route) => route.abort());
  await set(page, "#depth", 2);
  await set(page, "#epsilon", "0.01");
  // An answer for another card must leave the marks.
  await set(page, "#memory", 12);
  assert.deepEqual(await page.locator('.card:has-text("Out of date") h2').allTextContents(), [
    "The Count-Min grid",
    "True against estimated count",
    "Size a sketch",
  ]);
  await assertFitsItsWidth(page);
  await assertAccessible(page);
  await page.unrouteAll();
  await page.getByRole("button", { name: "Try again" }).first().tap();
  await settled(page);
  assert.equal(await page.getByText("Out of date").count(), 0);
  assert.equal(await page.locator("#cells li").count(), 2);
  assert.equal(await figure(page, "Width"), 272);

  await page.fill("#words-typed", "99");
  await page.keyboard.press("Tab");
  assert.equal(await page.inputValue("#words-typed"), "6");
  await page.done();
});

async function assertCaptionAgrees(page) {
  await settled(page);
  const [word, count, estimate] = [
    await page.textContent("#followed"),
    await figure(page, "True count"),
    await figure(page, "Estimate"),
  ];
  const caption = await page.textContent("#pointed");
  assert.equal(caption.replaceAll(",", ""), `${word}: ${count} estimated as ${estimate}`);
  return count;
}

test("the plot's caption follows the settings, the mouse and the keyboard", async (context) => {
  const page = await explorer(context);
  await page.hover("#scatter", { position: { x: 60, y: 150 } });
  await shows(page, "#pointed", /: 1, estimated as/);
  await page.press("#width", "ArrowLeft");
  await assertCaptionAgrees(page);

  await page.press("#dot", "End");
  const greatest = await assertCaptionAgrees(page);
  await page.keyboard.press("ArrowLeft");
  const second = await assertCaptionAgrees(page);
  await page.keyboard.press("Home");
  assert.equal(await assertCaptionAgrees(page), 1);
  assert.ok(greatest > second && second > 5000, `${[greatest, second]}`);
  await page.done();
});

test("a pasted text is stepped through, by touch and by keyboard", async (context) => {
  const page = await explorer(context, PHONE);
  await page.tap("#scatter", { position: { x: 58, y: 150 } });
  assert.equal(await assertCaptionAgrees(page), 1);
  await paste(page, "A a <b> c a");
  await shows(page, "#source", "5 words, and 3 different");
  await set(page, "#counters", 2);
  await page.fill("#step", "3");
  await page.tap("#next");
  await shows(page, "#steppers", "c takes over the least counter, from b, and inherits its 1.");
  await shows(
    page,
    "#steppers",
    "c finds no counter free, so every counter goes down by one, which frees 1.",
  );
  await page.press("#back", "Enter");
  await shows(page, "#steppers", "b takes a free counter.");
  await page.done();
});

// The numbers that take two lines, and the words and numbers that are cut off.
function unreadable(main) {
  const page = main.ownerDocument;
  const isBroken = (element) => {
    const range = page.createRange();
    range.selectNodeContents(element);
    return new Set([...range.getClientRects()].map((box) => Math.round(box.bottom / 8))).size > 1;
  };
  const isCut = (element) =>
    element.getBoundingClientRect().right >
      element.closest(".card").getBoundingClientRect().right ||
    element.scrollWidth > element.clientWidth + 1;
  return [
    ...[...main.querySelectorAll("dd, td.number, #cells b")].filter(isBroken),
    ...[
      ...main.querySelectorAll(".card :is(dd, td, p, pre, #race div, .chips > *, #cells li > *)"),
    ].filter(isCut),
  ].map((element) => element.textContent);
}

for (const width of [360, 768, 1280]) {
  test(`millions and long words can be read at ${width} px`, async (context) => {
    const page = await explorer(context, { viewport: { width, height: 800 } });
    await page.selectOption("#k", "10");
    await set(page, "#epsilon", "1e-7");
    // A text with such counts would take a debug build many seconds.
    await page.route(/(grid|race)\?/, async (route) => {
      const response = await route.fetch();
      const body = (await response.text()).replace(
        /"(count|estimate|value|noise|error_bound)":(\d+)/g,
        (_, name, number) => `"${name}":${Number(number) + 2_000_000}`,
      );
      await route.fulfill({ response, body });
    });
    await paste(page, `${"ж".repeat(90)} שלום עולם a b `.repeat(3));
    await settled(page);
    await shows(page, "#race tr", "2,000,003+2,000,000");
    assert.deepEqual(await page.locator("main").evaluate(unreadable), []);
    await assertFitsItsWidth(page);
    await assertAccessible(page);
    await page.done();
  });
}

test("the explorer's limits refuse with a cause", async () => {
  for (const [path, body, cause] of [
    ["texts", "123", /no words/],
    ["texts", "a ".repeat(3_000_001), /3,000,000 words/],
    ["texts", " ".repeat((16 << 20) + 1), /16 MiB/],
    ["texts/plays/grid?width=8193&depth=1&conservative=false", undefined, /width must be/],
    ["texts", Buffer.from("café", "latin1"), /save it as UTF-8/],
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
    const page = await explorer(context);
    await chooseFile(page, "novel.txt", readFileSync(`${shared}/data/text/war-and-peace.ru.txt`));
    await shows(page, "#words-shown", "452,817");
    await assertCommandsAgree(page);
    await page.fill("#words-typed", "100000");
    await set(page, "#word", "Пьер");
    await shows(page, "#verdict", "True count208");
    const narrow = await figure(page, "Too high by");
    await set(page, "#width", 10);
    const wide = await figure(page, "Too high by");
    assert.ok(narrow > 100 && narrow < 600 && wide > 10 && wide < 100, `${[narrow, wide]}`);
    await page.done();
  },
);
