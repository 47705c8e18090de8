// The one thing that the preview shows, stores and shares, and each event that changes it.

export const TABS = ["manifests", "plan", "diagram"] as const;
export type Tab = (typeof TABS)[number];

export const COMPARISONS = ["baseline", "state", "empty"] as const;
export type Comparison = (typeof COMPARISONS)[number];

export const ORIGINS = ["example", "import", "paste", "link", "draft", "user"] as const;
/** Where a text is from. `user` means that the user pinned it, or pasted it as cluster state. */
export type Origin = (typeof ORIGINS)[number];

export interface Part {
  text: string;
  origin: Origin;
}

export interface Content {
  spec: string;
  /** An earlier spec. */
  baseline?: Part;
  /** The output of `kubectl get`. */
  state?: Part;
  against: Comparison;
  /** The sender of a link left out the part that `against` names. */
  isWithheld?: boolean;
}

export interface Document extends Content {
  /** Edits keep it, so the documents with one identity are versions of one draft. */
  identity: object;
  /** The text that a paste has replaced, which the user may still choose as the baseline. It is not stored here, since it is a draft of its own. */
  replaced?: string;
  tab: Tab;
}

export type Event =
  | { type: "edit"; spec: string }
  /** No field of the earlier text is left. */
  | { type: "replace"; spec: string }
  | { type: "pin"; text: string }
  | { type: "edit-state"; text: string }
  /** No field of the earlier cluster state is left. */
  | { type: "replace-state"; text: string }
  | { type: "compare"; against: Comparison }
  | { type: "view"; tab: Tab }
  | { type: "open"; document: Document };

export const newDocument = (content: Content, tab: Tab): Document => ({ ...content, identity: {}, tab });

/** A spec that is its own baseline, so that the plan shows what the edits after this will do. */
export const unedited = (spec: string, origin: Origin): Content => ({ spec, baseline: { text: spec, origin }, against: "baseline" });

export const hasField = (text: string): boolean => /^[ \t]*[^#\s].*:/m.test(text);

export function next(document: Document, event: Event): Document {
  switch (event.type) {
    case "edit":
      return { ...document, spec: event.spec };
    case "replace":
      return replaced(document, event.spec);
    case "pin": {
      const isLost = document.baseline?.origin !== "example" && document.baseline?.text !== event.text;
      return { ...forked(document, isLost && document.baseline !== undefined), baseline: { text: event.text, origin: "user" }, replaced: undefined };
    }
    case "edit-state":
      return withState(document, event.text);
    case "replace-state":
      return withState(forked(document, document.state !== undefined && document.state.origin !== "example"), event.text);
    case "compare":
      return comparing(document, event.against);
    case "view":
      return { ...document, tab: event.tab };
    case "open":
      return event.document;
  }
}

const comparing = (document: Document, against: Comparison): Document => ({ ...document, against, isWithheld: undefined });

/** With a new identity, the document as it was stays a draft. */
const forked = (document: Document, isNeeded: boolean): Document => ({ ...comparing(document, "baseline"), identity: isNeeded ? {} : document.identity });

function withState(document: Document, text: string): Document {
  if (text === "") return { ...comparing(document, "baseline"), state: undefined };
  return { ...comparing(document, "state"), state: { text, origin: "user" } };
}

/** Other text is no edit of the earlier text, so only a comparison that the user chose goes on. */
function replaced({ identity, spec: earlier, baseline, state, against, replaced: stillEarlier, tab }: Document, spec: string): Document {
  const ownState = state?.origin === "user" ? state : undefined;
  return {
    identity: hasField(earlier) ? {} : identity,
    replaced: !hasField(earlier) ? stillEarlier : baseline?.origin === "example" ? undefined : earlier,
    spec,
    baseline: baseline?.origin === "user" ? baseline : { text: spec, origin: "paste" },
    state: ownState,
    against: against === "state" && !ownState ? "baseline" : against,
    tab,
  };
}
