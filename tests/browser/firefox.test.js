// The main flows in Firefox. Playwright needs a build of its own, so Puppeteer drives this one.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { after, before, describe, test } from "node:test";

import puppeteer from "puppeteer-core";

import { start } from "../server.js";
import { BREAKOUT, WRITE_TOKEN, serveWithTokens } from "./service.js";

const executablePath =
  process.env.FIREFOX ??
  spawnSync("command -v firefox-esr || command -v firefox", { shell: true })
    .stdout.toString()
    .trim();
const skip = !executablePath && !process.env.CI && "Firefox is not installed";

function shows(page, selector, pattern) {
  return page.waitForFunction(
    (selector, source) =>
      new RegExp(source).test(globalThis.document.querySelector(selector)?.textContent),
    { polling: 50 },
    selector,
    pattern.source,
  );
}

describe("in Firefox", { skip }, () => {
  let browser;
  before(async () => {
    assert.ok(executablePath, "CI must have Firefox");
    browser = await puppeteer.launch({ browser: "firefox", executablePath });
  });
  after(() => browser?.close());

  async function open(url, width) {
    const [page, errors] = [await browser.newPage(), []];
    page.on("pageerror", (error) => errors.push(String(error)));
    page.done = async () => {
      assert.ok((await page.$eval("html", (root) => root.scrollWidth)) <= width);
      await page.close();
      assert.deepEqual(errors, []);
    };
    await page.setViewport({ width, height: 800 });
    await page.goto(url);
    return page;
  }

  test("the dashboard and the widget", async (context) => {
    const { url, create, add } = await serveWithTokens(context);
    await create("a", { public: true });
    await add(BREAKOUT);
    const page = await open(url, 360);
    await shows(page, "#rows", /^1steady/);
    await page.type("#group", "Germany\n");
    await shows(page, "#title", /in DE$/);
    await page.click('[data-view="rising"]');
    await shows(page, "#rows tr", /^1grower.*\+50150100$/);
    await page.focus("#slices");
    for (const key of ["ArrowLeft", "ArrowLeft"]) await page.keyboard.press(key);
    await shows(page, "#slice", /: 100$/);

    await page.click("#enter");
    await page.type("#token", `${WRITE_TOKEN}\n`);
    await page.waitForSelector("#block:not([hidden])");
    await page.click("#block");
    await page.click("#block-here");
    await shows(page, "#rows", /^1newcomer/);
    await page.click("#earlier");
    await shows(page, "#summary", /Nothing can rise/);
    await page.done();

    const widget = await open(`${url}/embed?chart=a&group=DE`, 360);
    await shows(widget, "#rows", /^steady710newcomer40$/);
    await widget.done();
  });

  test("the explorer", async (context) => {
    const { server, url } = await start("http", "demo", "--http", "127.0.0.1:0");
    context.after(() => server.kill("SIGKILL"));
    const page = await open(`${url}/explorer`, 1280);
    await shows(page, "#race", /Space-Saving/);
    await page.click("#own summary");
    await page.type("#text", "rain rain rain sun");
    await page.click("#text-form button");
    await shows(page, "#race", /rain.*sun/);
    await page.type("#word", "rain");
    await shows(page, "#verdict", /^True count3Estimate3/);
    await page.done();
  });
});
