// The Redis port, with node-redis.

import assert from "node:assert/strict";
import { test } from "node:test";

import { createClient } from "redis";

import { start } from "../server.js";

for (const RESP of [2, 3]) {
  test(`node-redis in RESP${RESP}`, async (context) => {
    const free = "127.0.0.1:0";
    const { server, url } = await start(
      "redis",
      "serve",
      "--in-memory",
      "--http",
      free,
      "--redis",
      free,
    );
    context.after(() => server.kill());
    const client = await createClient({ url, RESP, name: "tests", database: 2 }).connect();

    await client.cms.initByProb("plays", 0.001, 0.01);
    assert.deepEqual(await client.cms.incrBy("plays", [{ item: "a", incrementBy: 3 }]), [3]);
    await client.cms.merge("plays", [{ name: "plays", weight: 2 }]);
    assert.deepEqual(await client.cms.query("plays", ["a", "b"]), [6, 0]);
    assert.deepEqual({ ...(await client.cms.info("plays")) }, { width: 2000, depth: 7, count: 6 });

    await client.topK.reserve("top", 2, { width: 50, depth: 4, decay: 0.9 });
    assert.deepEqual(await client.topK.add("top", ["a", "a", "b", "c"]), [null, null, null, "b"]);
    assert.deepEqual(await client.topK.query("top", ["a", "b"]), [true, false]);
    assert.deepEqual((await client.topK.listWithCount("top"))[0], { item: "a", count: 2 });
    assert.equal((await client.topK.info("top")).decay, 0.9);

    assert.deepEqual(await client.multi().expire("top", 60).cms.query("plays", "a").exec(), [
      1,
      [6],
    ]);
    const keys = [];
    for await (const some of client.scanIterator({ COUNT: 1 })) keys.push(...some);
    assert.deepEqual(keys, ["plays", "top"]);
    await assert.rejects(client.cms.info("top"), /WRONGTYPE/);
    await client.close();
  });
}
