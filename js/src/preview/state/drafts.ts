// Stores each document as a draft, and the open one for a reload of this tab.
import { type Content, type Document, newDocument } from "./document.js";
import { type Fields, fromFields, tabOf, toFields } from "./format.js";
import type { Store } from "./store.js";

const OPEN = "jenkube.v2.open";
const DRAFT = "jenkube.v2.draft.";
const V1 = { draft: "jenkube.v1.draft", baseline: "jenkube.v1.baseline", earlier: "jenkube.v1.earlier-draft." };

export interface Draft {
  key: string;
  /** In milliseconds since 1970. */
  saved: number;
  content: Content;
}

const asText = (content: Content): string => JSON.stringify(toFields(content));

export class Drafts {
  /** By a document's identity: the draft that this tab stored it in, and what this tab stored there. */
  private readonly own = new WeakMap<object, { key: string; text: string }>();

  constructor(
    private readonly local: Store,
    private readonly session: Store,
  ) {
    this.migrate();
  }

  /** What this tab showed before its reload, or else the latest draft. */
  restore(): Document | undefined {
    const open = parse(this.session.read(OPEN));
    if (open) return newDocument(open.content, tabOf(open.fields));
    const [latest] = this.list();
    return latest && newDocument(latest.content, "plan");
  }

  /** The latest first. */
  list(): Draft[] {
    const drafts = this.local.keys(DRAFT).flatMap((key) => {
      const found = parse(this.local.read(key));
      return found ? [{ key, saved: Number(found.fields.saved), content: found.content }] : [];
    });
    return drafts.sort((one, other) => other.saved - one.saved);
  }

  /** Says whether the document will outlast this tab. */
  save(present: Document): boolean {
    this.session.write(OPEN, JSON.stringify({ ...toFields(present), tab: present.tab }));
    // Cluster state with errors cannot be stored, and must not erase the last state that could.
    const before = this.own.get(present.identity);
    const isUnstorable = present.state !== undefined && toFields(present).state === undefined;
    const document = isUnstorable ? { ...present, state: parse(before?.text)?.content.state } : present;
    const text = asText(document);
    // A draft that another tab has changed is that tab's now.
    const own = before && this.holds(before.key, before.text) ? before : undefined;
    if (own?.text === text) return true;
    if (!isWorthKeeping(document)) {
      if (own) this.remove(own.key);
      return true;
    }
    const same = own ? undefined : this.local.keys(DRAFT).find((key) => this.holds(key, text));
    const key = own?.key ?? same ?? newKey();
    if (same === undefined && !this.write(key, document, Date.now())) return false;
    this.own.set(document.identity, { key, text });
    return true;
  }

  keyOf({ identity }: Document): string | undefined {
    return this.own.get(identity)?.key;
  }

  remove(key: string): void {
    this.local.remove(key);
  }

  private holds(key: string, text: string): boolean {
    const stored = parse(this.local.read(key));
    return stored !== undefined && JSON.stringify(stored.content) === text;
  }

  private write(key: string, content: Content, saved: number): boolean {
    return this.local.write(key, JSON.stringify({ ...toFields(content), saved }));
  }

  /** Version 1 stored plain text, and a baseline only for the latest draft. A key goes once its text is stored again. */
  private migrate(): void {
    for (const key of this.local.keys(V1.earlier)) {
      const content: Content = { spec: this.local.read(key) ?? "", against: "baseline" };
      if (this.write(newKey(), content, Number(key.slice(V1.earlier.length)))) this.remove(key);
    }
    const [spec, text] = [this.local.read(V1.draft), this.local.read(V1.baseline)];
    if (spec === undefined) return;
    const content: Content = { spec, baseline: text ? { text, origin: "draft" } : undefined, against: text === "" ? "empty" : "baseline" };
    if (!this.write(newKey(), content, Date.now())) return;
    this.remove(V1.draft);
    this.remove(V1.baseline);
  }
}

const newKey = (): string => DRAFT + crypto.getRandomValues(new BigUint64Array(1)).join();

/** An example that nobody has edited can be opened again. */
function isWorthKeeping({ spec, baseline, state }: Content): boolean {
  if (state?.origin === "user" || baseline?.origin === "user") return true;
  return spec.trim() !== "" && !(baseline?.origin === "example" && baseline.text === spec);
}

/** Undefined for a value that jenkube did not write. */
function parse(stored: string | undefined): { fields: Fields; content: Content } | undefined {
  try {
    const fields = JSON.parse(stored ?? "") as Fields;
    return { fields, content: fromFields(fields) };
  } catch {
    return undefined;
  }
}
