import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { binary, start } from "../server.js";
import { assertFitsItsWidth, open, shows } from "./support.js";

const DAY = 86_400;

function folder(context) {
  const path = mkdtempSync(join(tmpdir(), "topsketch-"));
  context.after(() => rmSync(path, { recursive: true, maxRetries: 5 }));
  return path;
}

async function serve(context, options = ["--in-memory"], address = "127.0.0.1:0") {
  const { server, url } = await start("http", "serve", "--http", address, ...options);
  context.after(() => server.kill("SIGKILL"));
  const call = async (method, path, body) => {
    const headers = { authorization: "Bearer open-sesame" };
    const reply = await fetch(`${url}/v1/charts/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    assert.ok(reply.ok, await reply.text());
  };
  const create = (name, memory = "32KiB") =>
    call("PUT", name, { window: "7d", every: "1d", memory });
  return {
    server,
    url,
    create,
    add: (events, chart = "a") => call("POST", `${chart}/events`, events),
  };
}

const keys = (page) => page.locator("#rows button").allTextContents();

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
  const yesterday = Date.now() / 1000 - DAY;
  await add([
    { key: "old", group: "DE", weight: 50, time: yesterday },
    { key: "rising", group: "DE", weight: 40, time: yesterday },
    { key: "rising", group: "DE", weight: 20 },
    { key: "late", time: 1 },
    ...Array.from({ length: 30 }, (_, key) => ({ key, group: "FR" })),
  ]);
  await add([{ key: "other" }], "b");
  const page = await open(context, url);
  await shows(page, "#rows tr", /1▲ 1rising.*60exact42\.9%/);
  await shows(page, "#rows tr", /2▼ 1old/);
  await shows(page, "#figures", "Late events1");
  await shows(page, "#unlisted", "no unlisted key is above 1");

  await page.getByLabel("Rows").selectOption("10");
  await page.locator("#rows tr").nth(10).waitFor({ state: "detached" });
  await page.getByLabel("Group").first().fill("de");
  await page.keyboard.press("Enter");
  await shows(page, "#title", "in DE, last 7 days");
  await page.getByLabel("Window").selectOption("1d");
  await shows(page, "#title", "in DE, last day");
  await page.reload();
  await shows(page, "#title", "in DE, last day");
  assert.deepEqual(await keys(page), ["rising"]);
  await page.goBack();
  await shows(page, "#title", "in DE, last 7 days");

  await page.getByRole("button", { name: "old" }).press("Enter");
  await shows(page, "#reading", /^oldCount50/);
  assert.equal(await page.locator(".slices > div").count(), 7);
  await add([{ key: "old", group: "DE", weight: 100 }]);
  await shows(page, "#rows tr", /^1–old/);
  assert.equal(await page.textContent(":focus"), "old");
  await page.fill("#key", "never");
  await page.getByRole("button", { name: "Look up" }).click();
  await shows(page, "#reading", /^neverCount0/);

  await page.locator("#chart").selectOption("b");
  await shows(page, "#rows", "other");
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
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("#download")]);
  const lines = readFileSync(await download.path(), "utf8").split("\n");
  assert.match(lines[1], /^9007199254740993,.*,"<img src=x onerror=""document.title=1"">"$/);
  assert.match(lines[2], /^2,2,2,true,.*,'=1\+1$/);
  assert.match(
    (await fetch(url)).headers.get("content-security-policy"),
    /^default-src 'none'; script-src 'self';/,
  );
  await page.done();
});

test("rows that are not certain say so", async (context) => {
  const { url, create, add } = await serve(context);
  await create("a", "1KiB");
  await add(Array.from({ length: 20_000 }, (_, key) => ({ key })));
  const page = await open(context, url);
  await shows(page, "#summary", "may not belong");
  assert.ok(await page.locator("#rows .tag", { hasText: "not certain" }).first().isVisible());
  await page.done();
});

test("it asks for the token", async (context) => {
  const token = join(folder(context), "token");
  writeFileSync(token, "open-sesame");
  const { url, create, add } = await serve(context, ["--in-memory", "--token-file", token]);
  await create("a");
  await add([{ key: "secret" }]);
  const page = await open(context, url, { expected: /401/ });
  for (const [typed, selector, text] of [
    ["wrong", "#problem", "not the server's token"],
    ["open-sesame", "#rows", "secret"],
  ]) {
    await page.getByLabel("Token").fill(typed);
    await page.keyboard.press("Enter");
    await shows(page, selector, text);
  }
  await page.reload();
  await shows(page, "#rows", "secret");
  assert.doesNotMatch(page.url(), /sesame/);
  await page.done();
});

test("a lost connection shows, and mends itself", async (context) => {
  const data = ["--data", folder(context)];
  const { server, url, create, add } = await serve(context, data);
  await create("a");
  await add([{ key: "before" }]);
  const page = await open(context, url, { expected: /ERR_CONNECTION|ERR_EMPTY/ });
  await shows(page, "#link", "Live");
  server.kill("SIGKILL");
  await once(server, "exit");
  await shows(page, "#link", "Connection lost");
  await serve(context, data, new URL(url).host);
  await add([{ key: "after" }]);
  await shows(page, "#rows", "after");
  await shows(page, "#link", "Live");
  await page.done();
});
