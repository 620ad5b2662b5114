// What each kind of reader gets: with the write token, the read token, none, or the widget.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { test } from "node:test";

import { BREAKOUT, READ_TOKEN, WRITE_TOKEN, serve, serveWithTokens } from "./service.js";
import { assertAccessible, assertFitsItsWidth, downloaded, keys, open, shows } from "./support.js";

async function signIn(page, token) {
  await page.locator("#token").fill(token);
  await page.keyboard.press("Enter");
}

// A page of another origin, with `address` in a frame.
async function otherSite(context, address) {
  const site = createServer((_, reply) => {
    reply.setHeader("content-type", "text/html");
    reply.end(`<link rel="icon" href="icon"><iframe width="300" height="300" src="${address}">`);
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  context.after(() => site.close().closeAllConnections());
  return `http://127.0.0.1:${site.address().port}/`;
}

test("a server with no public chart asks for a token, until the reader signs out", async (context) => {
  const { url, create, add } = await serveWithTokens(context);
  await create("a");
  await add([{ key: "secret" }]);
  const page = await open(context, url, { expected: /401/ });
  await signIn(page, "wrong");
  await shows(page, "#wrong-token", "not the server's token");
  await assertAccessible(page);
  await signIn(page, WRITE_TOKEN);
  await shows(page, "#rows", "secret");
  assert.ok(await page.isHidden("#sign-in"));
  await page.reload();
  await shows(page, "#rows", "secret");
  assert.doesNotMatch(page.url(), /sesame/);

  await page.getByRole("button", { name: "Sign out" }).click();
  await page.locator("#sign-in").waitFor();
  assert.doesNotMatch(await page.content(), /secret/);
  await page.done();
});

test("each reader gets the controls that work, and no error", async (context) => {
  const { url, call, create, add } = await serveWithTokens(context);
  await Promise.all([create("a", { public: true }), create("private")]);
  await add(BREAKOUT);
  await call("PUT", "a/blocked?key=steady");
  const page = await open(context, `${url}/?k=500`);
  const offered = async () => {
    const ids = ["enter", "leave", "server", "block", "blocked"];
    const visible = await Promise.all(ids.map((id) => page.isVisible(`#${id}`)));
    const options = await page.locator("#chart option, #k option").allTextContents();
    return [
      ...ids.filter((_, at) => visible[at]),
      ...options.filter((it) => /private|500/.test(it)),
    ];
  };

  await shows(page, "#name", "grower");
  assert.deepEqual(await keys(page), ["grower", "newcomer"]);
  assert.deepEqual(await offered(), ["enter"]);
  await page.getByRole("link", { name: "Rising" }).click();
  await shows(page, "#rows", "+50");
  assert.equal((await downloaded(page)).lines.length, 3);
  await page.fill("#key", "Grower");
  await page.keyboard.press("Enter");
  await shows(page, "#remark button", "grower");

  await page.click("#enter");
  await signIn(page, READ_TOKEN);
  await shows(page, "#figures", "Memory");
  assert.deepEqual(await offered(), ["enter", "leave", "server", "private", "500"]);

  await page.click("#enter");
  await signIn(page, WRITE_TOKEN);
  await shows(page, "#blocks", "steady everywhere");
  assert.deepEqual(await offered(), ["leave", "server", "block", "blocked", "private", "500"]);
  await page.done();
});

test("an anonymous reader is told no more of a private chart or a blocked key", async (context) => {
  const { url, call, create, add } = await serveWithTokens(context);
  await Promise.all([create("a", { public: true }), create("private")]);
  await add(BREAKOUT);
  await call("PUT", "a/blocked?key=steady");
  const page = await open(context, `${url}/?chart=private&key=steady`, { expected: /404/ });
  await shows(page, "#problem", "There is no public chart “private”");
  await page.goto(`${url}/?key=steady`);
  await shows(page, "#remark", "not available");
  assert.ok(await page.isHidden("#counts"));
  await shows(page, "#rows", "grower");
  await page.done();
});

test("a key is blocked in one group or everywhere, and comes back", async (context) => {
  const { url, create, add } = await serve(context);
  await create("a");
  await add(["DE", "FR"].flatMap((group) => ["bad", "good"].map((key) => ({ key, group }))));
  const page = await open(context, `${url}/?group=DE`, { expected: /503/ });
  const click = (name) => page.getByRole("button", { name }).click();
  await click("Block…");
  await shows(page, "#confirm", "Block bad?");
  await click("Block in DE");
  await shows(page, "#remark", "This key is blocked");
  assert.deepEqual(await keys(page), ["good"]);

  await page.goto(`${url}/?group=FR`);
  await shows(page, "#rows tr", /^1bad/);
  await click("Block…");
  await click("Block everywhere");
  await shows(page, "#rows tr", /^1good/);

  const refuse = (route) => route.fulfill({ status: 503, json: { error: "the disk is full" } });
  await page.route(/blocked\?key/, refuse, { times: 1 });
  await click("Unblock bad everywhere");
  await shows(page, "#failure", "not unblocked: the disk is full");
  await click("Unblock bad everywhere");
  await shows(page, "#rows tr", /^1bad/);
  await shows(page, "#blocks", /^bad in DEUnblock$/);
  await page.done();
});

test("the widget fills another site's frame only while its chart is public", async (context) => {
  const { url, call, create, add } = await serveWithTokens(context);
  await create("a", { public: true });
  await add([...BREAKOUT, { key: "elsewhere", group: "FR", weight: 9999 }]);
  const site = await otherSite(context, `${url}/embed?chart=a&group=DE&k=2`);
  const page = await open(context, site, { expected: /40[14]/ });
  const frame = page.frameLocator("iframe");
  await shows(frame, "#rows", /^steady710grower250$/);
  await add([{ key: "<b>new</b>", group: "DE", weight: 1_000_000 }]);
  await shows(frame, "#rows", /^<b>new<\/b>1,000,000steady710$/);
  await call("PATCH", "a", { public: false });
  await shows(frame, "#message", "not public");
  assert.equal(await frame.locator("li").count(), 0);
  await page.done();
});

test("the widget never uses the tab's token, nor a server's lack of one", async (context) => {
  for (const start of [serveWithTokens, serve]) {
    const { url, create, add } = await start(context);
    await create("a");
    await add([{ key: "secret" }]);
    const page = await open(context, `${url}/site.json`, { expected: /40[14]/ });
    await page.evaluate(`sessionStorage.setItem("token", "${WRITE_TOKEN}")`);
    const sent = [];
    page.on("request", (request) => sent.push(request.headers().authorization));
    await page.goto(`${url}/embed?chart=a`);
    await shows(page, "#message", "not public");
    assert.deepEqual([...new Set(sent)], [undefined]);
    await page.done();
  }
});

test("the widget fits a narrow column, with no fault of accessibility", async (context) => {
  const { url, create, add } = await serve(context);
  await create("a", { public: true });
  await add([...BREAKOUT, { key: "long".repeat(50), weight: "18000000000000000000" }]);
  const viewport = { width: 280, height: 400 };
  const page = await open(context, `${url}/embed?chart=a`, { viewport });
  await shows(page, "#rows", "18,000,000,000,000,000,000");
  await assertFitsItsWidth(page);
  await assertAccessible(page);
  for (const [mistake, cause] of [
    ["k=101", "at most 100 rows"],
    ["country=DE", "only chart, group and k"],
  ]) {
    await page.goto(`${url}/embed?chart=a&${mistake}`);
    await shows(page, "#message", cause);
  }
  await page.done();
});

test("the dashboard refuses to be framed", async (context) => {
  const { url } = await serve(context);
  const page = await open(context, await otherSite(context, url), { expected: /frame-ancestors/ });
  assert.equal(page.frames()[1].url(), "chrome-error://chromewebdata/");
  await page.done();
});
