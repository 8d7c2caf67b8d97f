import { mapLimit } from "./pool.js";

export async function uploadAll(files, client) {
  const urls = await mapLimit(files, 4, (file) => client.put(file));
  return Object.fromEntries(files.map((file, index) => [file, urls[index]]));
}
