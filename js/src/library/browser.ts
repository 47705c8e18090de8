// The entry point for browsers and bundlers. The module is inlined, so no bundler needs setting up.
import * as wasm from "../../generated/jenkube.js";

/** Put in by the build. */
declare const WASM_BASE64: string;

const binary = atob(WASM_BASE64);
const module = new Uint8Array(binary.length);
for (let index = 0; index < binary.length; index++) module[index] = binary.charCodeAt(index);
wasm.initSync({ module });

export * from "./api.js";
