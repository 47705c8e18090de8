// Share links. `docs/reference/stored-formats.md` describes the fragment.
import { type Content, type Document, newDocument, type Part, unedited } from "./document.js";
import { type Fields, fromFields, tabOf, toFields } from "./format.js";
import { hasSecret, safeState } from "./secrets.js";
import { usableBaseline } from "./verdict.js";

const MOST_BYTES = 4 << 20;
const DAMAGED = "This link is damaged, or was cut short. Ask its sender for the whole link.";

/** Text that the verdict depends on, and that neither the editor shows nor an example has. */
export interface Extra {
  text: string;
  hasSecret: boolean;
}

export function extraOf(content: Content): Extra | undefined {
  const { spec, baseline, state } = needed(content);
  if (state && state.origin !== "example") return { text: safeState(state.text).text ?? "", hasSecret: false };
  if (!baseline || baseline.origin === "example") return undefined;
  const shown = new Set(spec.split("\n"));
  const others = baseline.text.split("\n").filter((line) => !shown.has(line) && line.trim() !== "");
  return others.length === 0 ? undefined : { text: others.join("\n"), hasSecret: hasSecret(baseline.text) };
}

/** The content without the parts that its verdict does not use. */
function needed(content: Content): Content {
  const { spec, baseline, state, against, isWithheld } = toFields(content);
  const ofExample = state?.origin === "example" && baseline?.origin === "example";
  if (against === "state") return { spec, state, baseline: ofExample ? baseline : undefined, against, isWithheld };
  const isUsed = against === "baseline" && usableBaseline(content) !== undefined;
  return { spec, baseline: isUsed ? baseline : undefined, against, isWithheld };
}

/** Throws an error whose message is for the user. */
export async function toFragment(document: Document, includesExtra: boolean): Promise<string> {
  const { spec, against, tab } = document;
  if (hasSecret(spec)) throw new Error("The spec has a Secret, and a link never holds one. Remove the Secret, and share again.");
  const extra = extraOf(document);
  const isWhole = !extra || (includesExtra && !extra.hasSecret);
  const content: Content = isWhole ? needed(document) : { spec, against, isWithheld: true };
  const json = new Blob([JSON.stringify({ ...content, tab })]);
  if (json.size > MOST_BYTES) throw new Error("A link holds 4 MiB at most.");
  const bytes = new Uint8Array(await new Response(json.stream().pipeThrough(new CompressionStream("gzip"))).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `v3.${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** Throws an error whose message is for the user. */
export async function fromFragment(fragment: string): Promise<Document> {
  const [, version, packed = ""] = /^v(\d+)\.(.*)/.exec(fragment) ?? [];
  if (version === undefined) throw new Error("This is not a link to a spec.");
  if (version === "1") return newDocument(unedited(await unpack(packed, "deflate-raw"), "link"), "manifests");
  if (version !== "2" && version !== "3") throw new Error("This link is from a newer jenkube.");
  const json = await unpack(packed, "gzip");
  try {
    const fields = JSON.parse(json) as Fields;
    const content = fromFields(version === "2" ? fromVersion2(fields) : fields);
    const linked = (part?: Part): Part | undefined => part && { text: part.text, origin: "link" };
    return newDocument({ ...content, baseline: linked(content.baseline), state: linked(content.state) }, tabOf(fields));
  } catch (cause) {
    throw new Error(DAMAGED, { cause });
  }
}

/** Version 2 wrote "" for an empty cluster and for no cluster state. */
function fromVersion2({ spec, before = spec, live }: Fields): Fields {
  const [baseline, state] = [before, live].map((text) => (text === "" ? undefined : { text }));
  return { spec, baseline, state, against: state ? "state" : baseline ? "baseline" : "empty" };
}

async function unpack(base64: string, format: CompressionFormat): Promise<string> {
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      size += chunk.length;
      if (size > MOST_BYTES) output.error();
      else output.enqueue(chunk);
    },
  });
  try {
    const binary = atob(base64.replaceAll("-", "+").replaceAll("_", "/"));
    const packed = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))]).stream();
    const bytes = await new Response(packed.pipeThrough(new DecompressionStream(format)).pipeThrough(limit)).arrayBuffer();
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch (cause) {
    throw new Error(size > MOST_BYTES ? "The spec in this link is over 4 MiB." : DAMAGED, { cause });
  }
}
