// The entry point for Node. It is bundled as CommonJS, beside the module.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import * as wasm from "../../generated/jenkube.js";

wasm.initSync({ module: readFileSync(join(__dirname, "jenkube.wasm")) });

export * from "./api.js";
