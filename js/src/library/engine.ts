// The one call into the wasm module, which each entry point starts first.
import type { Call, Diagnostic, Operation, Options, Role } from "../../generated/api.js";
import * as wasm from "../../generated/jenkube.js";

export interface File {
  role: Role;
  name: string;
  content: string | Uint8Array;
}

export type Extras = Omit<Call, "operation" | "options" | "files">;

interface Result {
  diagnostics: Diagnostic[];
}

/** `empty` is the rest of the result when the module runs out of memory. */
export function call<T extends Result>(
  operation: Operation,
  files: File[],
  options: Options,
  empty: Omit<T, "diagnostics">,
  extras: Extras = {},
): T {
  const parts = files.map(({ role, name, content }) => ({ role, name, bytes: encode(content) }));
  const contents = new Uint8Array(parts.reduce((sum, { bytes }) => sum + bytes.length, 0));
  let offset = 0;
  for (const { bytes } of parts) {
    contents.set(bytes, offset);
    offset += bytes.length;
  }
  const sizes = parts.map(({ role, name, bytes }) => ({ role, name, length: bytes.length }));
  const request: Call = { operation, options, files: sizes, ...extras };
  try {
    return JSON.parse(wasm.call(JSON.stringify(request), contents)) as T;
  } catch (error) {
    if (!(error instanceof WebAssembly.RuntimeError || error instanceof RangeError)) throw error;
    wasm.__wbg_reset_state();
    const message = `the module could not cope with this input: ${error.message}`;
    return { ...empty, diagnostics: [{ severity: "error", code: "limit-exceeded", message, path: "" }] } as T;
  }
}

function encode(content: unknown): Uint8Array {
  if (typeof content === "string") return new TextEncoder().encode(content);
  // Not `instanceof`, which fails for a Buffer under Jest.
  if (ArrayBuffer.isView(content)) return new Uint8Array(content.buffer, content.byteOffset, content.byteLength);
  throw new TypeError("the input must be a string or a Uint8Array");
}
