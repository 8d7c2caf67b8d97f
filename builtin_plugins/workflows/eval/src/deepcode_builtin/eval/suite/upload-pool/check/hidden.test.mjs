import assert from "node:assert/strict";
import test from "node:test";
import { pathToFileURL } from "node:url";

const { mapLimit } = await import(pathToFileURL("src/pool.js"));
const { uploadAll } = await import(pathToFileURL("src/upload.js"));
const settle = () => new Promise((resolve) => setTimeout(resolve, 5));

function watch(start) {
  const state = { calls: [], outcome: null };
  const work = (item, index) =>
    new Promise((resolve, reject) => state.calls.push({ item, index, resolve, reject }));
  start(work).then(
    (value) => (state.outcome = { value }),
    (error) => (state.outcome = { error }),
  );
  return state;
}

test("a slow item holds up nothing, and the order is kept", async () => {
  let taken = 0;
  function* items() {
    for (const item of "abcd") yield (taken++, item);
  }
  const state = watch((work) => mapLimit(items(), 2, work));
  await settle();
  assert.equal(taken, 2);
  for (const index of [1, 2, 3, 0]) {
    const call = state.calls[index];
    call.resolve(call.item + call.index);
    await settle();
  }
  assert.deepEqual(state.outcome, { value: ["a0", "b1", "c2", "d3"] });
});

test("a failure waits for the running calls, and starts no more", async () => {
  const state = watch((work) => mapLimit([1, 2, 3, 4, 5], 3, work));
  await settle();
  state.calls[1].reject("first");
  await settle();
  state.calls[2].resolve();
  await settle();
  assert.deepEqual([state.outcome, state.calls.length], [null, 3]);
  state.calls[0].reject("second");
  await settle();
  assert.deepEqual(state.outcome, { error: "first" });
});

test("uploads can be aborted", async () => {
  const control = new AbortController();
  const state = watch((put) => uploadAll([..."abcdef"], { put }, { signal: control.signal }));
  await settle();
  control.abort("enough");
  await settle();
  assert.equal(state.outcome, null);
  state.calls.forEach((call) => call.resolve("url"));
  await settle();
  assert.deepEqual([state.outcome, state.calls.length], [{ error: "enough" }, 4]);
});

test("edges", async () => {
  assert.deepEqual(await mapLimit([], 2, assert.fail), []);
  assert.deepEqual(await mapLimit(new Set([1, 2]), Infinity, (n) => n * 2), [2, 4]);
  assert.deepEqual(await uploadAll(["a"], { put: async (file) => `/${file}` }), { a: "/a" });
  const signal = AbortSignal.abort("early");
  await assert.rejects(mapLimit([1], 1, assert.fail, { signal }), (error) => error === "early");
  await assert.rejects(mapLimit([1], 1, () => JSON.parse("{")), SyntaxError);
  for (const limit of [-1, 1.5, NaN, 0]) await assert.rejects(mapLimit([], limit, String), RangeError);
});
