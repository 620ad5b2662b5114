// A real Chromium, and pages that fail their test on any error in the console.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { after } from "node:test";

import axe from "axe-core";
import { chromium } from "playwright-core";

const executablePath =
  process.env.CHROMIUM ??
  execSync("command -v chromium || command -v chromium-browser || command -v google-chrome")
    .toString()
    .trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
after(() => browser.close());

// `expected` matches the errors that the test brings about on purpose.
export async function open(test, url, { expected = /^$/, ...options } = {}) {
  const page = await browser.newPage(options);
  const errors = [];
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(String(error)));
  page.on(
    "request",
    (request) =>
      /^(http:\/\/127\.0\.0\.1:|blob:)/.test(request.url()) || errors.push(request.url()),
  );
  page.done = async () => {
    await page.close();
    assert.deepEqual(
      errors.filter((error) => !expected.test(error)),
      [],
    );
  };
  test.after(() => page.close());
  await page.goto(url);
  return page;
}

export function shows(page, selector, text) {
  return page.locator(selector, { hasText: text }).first().waitFor();
}

export async function assertFitsItsWidth(page) {
  assert.equal(
    await page.evaluate("document.documentElement.scrollWidth"),
    page.viewportSize().width,
  );
}

// Checks the page with axe, in the light scheme and the dark one.
export async function assertAccessible(page) {
  await page.evaluate(axe.source);
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    const { violations } = await page.evaluate('axe.run({ resultTypes: ["violations"] })');
    const faults = violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${colorScheme}, ${id}, ${node.target}: ${node.failureSummary}`),
    );
    assert.deepEqual(faults, []);
  }
}

export const keys = (page) => page.locator("#rows button").allTextContents();

// Clicks the dashboard's Download, and gives the file's name and lines.
export async function downloaded(page) {
  const [file] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  const lines = readFileSync(await file.path(), "utf8")
    .trimEnd()
    .split("\n");
  return { name: file.suggestedFilename(), lines };
}
