import { readFileSync } from "node:fs";

import type { Options, Planned, Rendered, Validation } from "../generated/api.js";
import * as wasm from "../generated/jenkube.js";

export type { Diagnostic, Difference, Plan, Planned, Rendered, Step, Validation } from "../generated/api.js";

/** YAML or JSON. Bytes may be UTF-8, or UTF-16 with a byte order mark. */
export type Input = string | Uint8Array;

export interface InputOptions extends Options {
  /** The name that diagnostics give the input. */
  file?: string;
}

/** With neither `live` nor `from`, the cluster is taken to be empty. */
export interface PlanOptions extends InputOptions {
  /** The output of `kubectl get -o yaml` or `-o json`. */
  live?: Input;
  /** An earlier version of the spec. */
  from?: Input;
  /** Jenkins' answer to `/pluginManager/api/json?depth=1`. */
  plugins?: Input;
}

const UNNAMED = "<input>";

wasm.initSync({ module: readFileSync(new URL("../generated/jenkube_bg.wasm", import.meta.url)) });

/** Turns each Jenkins resource into manifests. Objects of other kinds pass through. */
export function render(spec: Input, { file = UNNAMED, ...options }: InputOptions = {}): Rendered {
  return JSON.parse(wasm.render(file, bytes(spec), JSON.stringify(options))) as Rendered;
}

/** Reports every mistake, with its line and column. */
export function validate(spec: Input, { file = UNNAMED, ...options }: InputOptions = {}): Validation {
  return JSON.parse(wasm.validate(file, bytes(spec), JSON.stringify(options))) as Validation;
}

/** Says whether Jenkins restarts, why, and what else changes. */
export function plan(spec: Input, { file = UNNAMED, live, from, plugins, ...options }: PlanOptions = {}): Planned {
  const snapshot = [live, from, plugins].map((input) => (input === undefined ? undefined : bytes(input)));
  return JSON.parse(wasm.plan(file, bytes(spec), JSON.stringify(options), ...snapshot)) as Planned;
}

function bytes(input: unknown): Uint8Array {
  if (typeof input === "string") return new TextEncoder().encode(input);
  if (input instanceof Uint8Array) return input;
  throw new TypeError("the input must be a string or a Uint8Array");
}
