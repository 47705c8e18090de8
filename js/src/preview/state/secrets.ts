// Keeps the values of Secrets out of drafts and links.
import { type Diagnostic, sort } from "../../library/api.js";
import { manifestsOf, valuesAt } from "../manifest.js";

export interface SafeState {
  /** Undefined if the text has errors, since its Secrets cannot be found then. */
  text?: string;
  kinds: string[];
  errors: Diagnostic[];
}

const isSecret = (kind: string): boolean => kind === "Secret" || kind === "SecretList";
const errorsOf = ({ diagnostics }: { diagnostics: Diagnostic[] }): Diagnostic[] => diagnostics.filter(({ severity }) => severity === "error");
/** "hidden", in base64. */
const HIDDEN = "aGlkZGVu";

export function hasSecret(spec: string): boolean {
  const sorted = sort(spec);
  if (errorsOf(sorted).length === 0) return manifestsOf(sorted).some(({ kind }) => isSecret(kind));
  // A text with errors has no objects to look at.
  return /^[^#\n]*\bkind["']?\s*:\s*["']?Secret(List)?\b/m.test(spec);
}

let last: [string, SafeState] | undefined;

/** The plan uses this form too, so that a reload or a link gives the same verdict. Each keystroke asks for it. */
export function safeState(text: string): SafeState {
  if (last?.[0] !== text) last = [text, read(text)];
  return last[1];
}

function read(text: string): SafeState {
  const sorted = sort(text);
  const errors = errorsOf(sorted);
  const objects = manifestsOf(sorted);
  const kinds = objects.map(({ kind }) => kind);
  if (errors.length > 0) return { kinds, errors };
  if (!kinds.some(isSecret)) return { text, kinds, errors };
  const safe = objects.filter(({ kind }) => kind !== "SecretList").map(({ kind, object }) => (kind === "Secret" ? withoutValues(object) : object));
  return { text: sort(JSON.stringify(safe)).yaml, kinds, errors };
}

/** The Secret and its keys stay, or the plan would miss them. Its annotations may hold a copy of the values. */
function withoutValues(secret: unknown): object {
  const at = (path: string): unknown => valuesAt(secret, path)[0];
  const keys = ["data", "stringData"].flatMap((field) => Object.keys(at(field) ?? {}));
  const metadata = Object.fromEntries(["name", "namespace", "uid", "labels"].map((key) => [key, at(`metadata.${key}`)]));
  return { apiVersion: "v1", kind: "Secret", metadata, type: at("type"), data: Object.fromEntries(keys.map((key) => [key, HIDDEN])) };
}
