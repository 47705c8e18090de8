// Loads the wasm modules: a small one for the editor and its views, and the whole engine on demand.
import * as whole from "../../generated/jenkube.js";
import wholeUrl from "../../generated/jenkube_bg.wasm?url";
import * as first from "../../generated/preview.js";
import firstUrl from "../../generated/preview_bg.wasm?url";
import { use } from "../library/engine.js";

export async function startFirstModule(): Promise<void> {
  await first.default({ module_or_path: firstUrl });
  use(first);
}

/** Only `importValues` needs this. The module is fetched once, or again after a failure. */
export async function startWholeEngine(): Promise<void> {
  await whole.default({ module_or_path: wholeUrl });
  use(whole);
}
