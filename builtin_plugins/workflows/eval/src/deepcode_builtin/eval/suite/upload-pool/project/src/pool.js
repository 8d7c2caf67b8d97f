export async function mapLimit(items, limit, work) {
  const results = [];
  for (let start = 0; start < items.length; start += limit) {
    const batch = items.slice(start, start + limit);
    await Promise.all(batch.map(async (item, index) => results.push(await work(item, index))));
  }
  return results;
}
