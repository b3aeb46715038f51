// A worker that reads a score's JSON, which can be tens of megabytes, away from the page's thread.
import { digest } from "./digest.js";

onmessage = async ({ data }) =>
  postMessage(
    await data
      .text()
      .then((text) => digest(JSON.parse(text)))
      .catch(() => null),
  );
