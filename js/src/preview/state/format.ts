// A document's content as JSON, for drafts and links. `docs/reference/stored-formats.md` describes it.
import { COMPARISONS, type Content, ORIGINS, type Part, TABS, type Tab } from "./document.js";
import { safeState } from "./secrets.js";

export type Fields = Partial<Record<string, unknown>>;

/** Equal content gives equal JSON. The cluster state loses the values of its Secrets. */
export function toFields({ spec, baseline, state, against, isWithheld }: Content): Content {
  const text = state && safeState(state.text).text;
  const safe = state && text !== undefined ? { text, origin: state.origin } : undefined;
  return { spec, baseline: baseline && { text: baseline.text, origin: baseline.origin }, state: safe, against, isWithheld };
}

/** Throws if the fields are not those of a document. */
export function fromFields({ spec, baseline, state, against, isWithheld }: Fields): Content {
  const known = COMPARISONS.find((one) => one === against);
  if (typeof spec !== "string" || known === undefined) throw new TypeError("this is no document");
  return { spec, baseline: part(baseline), state: part(state), against: known, isWithheld: isWithheld === true || undefined };
}

function part(value: unknown): Part | undefined {
  if (value === undefined) return undefined;
  const { text, origin } = value as Fields;
  if (typeof text !== "string") throw new TypeError("this is no part of a document");
  return { text, origin: ORIGINS.find((one) => one === origin) ?? "draft" };
}

export const tabOf = ({ tab }: Fields): Tab => TABS.find((one) => one === tab) ?? "plan";
