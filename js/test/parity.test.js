// The wasm module against the native command, which `cargo xtask test` builds first.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { env } from "node:process";
import { test } from "node:test";

import { plan, render, validate } from "jenkube";

const root = resolve(import.meta.dirname, "../..");
const read = (file) => readFileSync(join(root, file));
const fixtures = (folder) => readdirSync(join(root, "fixtures", folder)).map((name) => `fixtures/${folder}/${name}`);

function native(...args) {
  const binary = resolve(root, env.CARGO_TARGET_DIR ?? "target", "debug/jenkube");
  const { stdout, error } = spawnSync(binary, args, { cwd: root, encoding: "utf8" });
  assert.ifError(error);
  return stdout;
}

const asPrinted = (value) => `${JSON.stringify(value, null, 2)}\n`;

for (const file of [...fixtures("specs"), ...fixtures("invalid"), "fixtures/demo/jenkins.yaml"]) {
  test(`${file} gives the same bytes`, () => {
    const rendered = render(read(file), { file });
    assert.equal(rendered.yaml === "", file.includes("invalid"));
    assert.equal(rendered.yaml, native("render", file));
    assert.deepEqual(rendered.manifests, JSON.parse(native("render", file, "-o", "json") || '{"items":[]}').items);
    assert.equal(asPrinted(validate(read(file), { file })), native("validate", file, "-o", "json"));

    for (const [option, baseline] of [["live", "fixtures/demo/live.yaml"], ["from", "fixtures/specs/typical.yaml"]]) {
      const { plans, text } = plan(read(file), { [option]: read(baseline) });
      assert.equal(text, native("plan", file, `--${option}`, baseline));
      assert.equal(plans.length > 0 ? asPrinted({ plans }) : "", native("plan", file, `--${option}`, baseline, "-o", "json"));
    }
  });
}

test("options mean what the flags mean", () => {
  const file = "fixtures/specs/minimal.yaml";
  const options = { namespace: "team", workload: "Deployment", order: "uninstall", clusterDomain: "k8s.example" };
  const flags = ["-n", "team", "--workload", "Deployment", "--order", "uninstall", "--cluster-domain", "k8s.example"];
  assert.equal(render(read(file).toString(), options).yaml, native("render", file, ...flags));
});
