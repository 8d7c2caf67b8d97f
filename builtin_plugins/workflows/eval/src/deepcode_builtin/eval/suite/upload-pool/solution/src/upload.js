import { mapLimit } from "./pool.js";

export async function uploadAll(files, client, { signal } = {}) {
  const urls = await mapLimit(files, 4, (file) => client.put(file), { signal });
  return Object.fromEntries(files.map((file, index) => [file, urls[index]]));
}
