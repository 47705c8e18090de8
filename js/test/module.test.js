import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { URL } from "node:url";
import { gzipSync } from "node:zlib";

import { plan, render, validate } from "jenkube";

const spec = "{apiVersion: jenkins.io/v1alpha2, kind: Jenkins, metadata: {name: ci}}";

const bytes = readFileSync(new URL("../generated/jenkube_bg.wasm", import.meta.url));

test("the module has 750 KB at most, gzipped", () => {
  const { length } = gzipSync(bytes, { level: 9 });
  assert.ok(length <= 750_000, `it has ${length} bytes`);
});

test("the module imports nothing but wasm-bindgen's glue", () => {
  const imports = globalThis.WebAssembly.Module.imports(new globalThis.WebAssembly.Module(bytes));
  // A clock or a source of entropy would arrive through the same glue file, so names are checked too.
  const isGlue = ({ module, name }) => module === "./jenkube_bg.js" && /^__wbindgen_|^__wbg_(Error|__wbindgen_throw)_/.test(name);
  assert.ok(imports.length > 0);
  assert.deepEqual(imports.filter((entry) => !isGlue(entry)), []);
});

test("the module has nothing that only a cluster needs", () => {
  assert.ok(bytes.includes("no change needs a restart"), "its texts cannot be searched");
  for (const text of ["make backup", "remove-agent", "is restarting", "hold-builds", "scale it to 0 first"]) {
    assert.ok(!bytes.includes(text), `it has "${text}"`);
  }
});

test("bad input comes back as diagnostics, and the module stays usable", () => {
  for (const input of ["", "a: [", "[".repeat(100_000), "- ".repeat(127), new Uint8Array([0xff]), "\ud800"]) {
    assert.equal(validate(input).diagnostics[0].severity, "error");
    assert.deepEqual(plan(spec, { live: input, plugins: input }).plans, []);
  }
  assert.equal(plan(spec, { live: render(spec).yaml }).plans[0].pod.decision, "keep");
  assert.equal(plan(spec).plans[0].pod.decision, "create");
});

test("a wrong call throws", () => {
  assert.throws(() => render(spec, { namepsace: "a" }), /unknown field `namepsace`/);
  assert.throws(() => plan(spec, { live: "", from: "" }), /not both/);
  assert.throws(() => render(undefined), TypeError);
});
