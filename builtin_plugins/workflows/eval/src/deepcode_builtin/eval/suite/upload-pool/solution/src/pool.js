export async function mapLimit(items, limit, work, { signal } = {}) {
  if (limit !== Infinity && !(Number.isInteger(limit) && limit > 0)) {
    throw new RangeError(`bad limit: ${limit}`);
  }
  const iterator = items[Symbol.iterator]();
  const results = [];
  const errors = [];
  const running = new Set();
  const run = async (item, index) => {
    try {
      results[index] = await work(item, index);
    } catch (error) {
      errors.push(error);
    }
  };
  for (let index = 0; !errors.length && !signal?.aborted; index++) {
    const next = iterator.next();
    if (next.done) break;
    const call = run(next.value, index).then(() => running.delete(call));
    running.add(call);
    if (running.size >= limit) await Promise.race(running);
  }
  await Promise.all(running);
  if (errors.length) throw errors[0];
  signal?.throwIfAborted();
  return results;
}
