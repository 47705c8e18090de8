import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

export const root = resolve(import.meta.dirname, "../..");
export const read = (file) => readFileSync(join(root, file));
/** `cargo xtask test` builds what is in here first. */
export const binaries = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug");

export function run(program, args, options = {}) {
  const { status, stdout, stderr, error } = spawnSync(program, args, { cwd: root, encoding: "utf8", ...options });
  // A command that fails early does not read its input.
  if (error?.code !== "EPIPE") assert.ifError(error);
  return { status, stdout, stderr };
}

/** The standard output of a command that must succeed. */
export function succeed(program, args, options) {
  const { status, stdout, stderr } = run(program, args, options);
  assert.equal(status, 0, `${program} ${args.join(" ")}\n${stderr}${stdout}`);
  return stdout;
}

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "jenkube-test-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}
