// Prints the median time of `render` for the typical spec, and the size of the module.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

import { render } from "jenkube";

const spec = readFileSync("../fixtures/specs/typical.yaml", "utf8");
const times = Array.from({ length: 5001 }, () => {
  const started = performance.now();
  assert.ok(render(spec).yaml.length > 0);
  return performance.now() - started;
}).sort((a, b) => a - b);
const gzipped = gzipSync(readFileSync("generated/jenkube_bg.wasm"), { level: 9 }).length;
console.log(JSON.stringify({ microseconds: times[times.length >> 1] * 1000, gzipped }));
