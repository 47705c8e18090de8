// The plan for a document, or the reason why there is nothing true to compare its spec with.
import { type Diagnostic, type Plan, plan, validate } from "../../library/api.js";
import type { Comparison, Content, Origin } from "./document.js";
import { safeState } from "./secrets.js";

export interface Verdict {
  plans: Plan[];
  diagnostics: Diagnostic[];
  /** Why there is no plan, and what to do about it. */
  lack?: string;
}

const BASELINES: Record<Origin, string> = {
  example: "the example before your edits",
  import: "the spec as you imported it",
  paste: "the spec as you pasted it",
  link: "the earlier spec from the link",
  draft: "the earlier spec of this draft",
  user: "the spec that you pinned",
};
const STATES: Partial<Record<Origin, string>> = { example: "the example's cluster state", link: "the cluster state from the link" };
const WORKLOADS = ["Pod", "StatefulSet", "Deployment"];

export const hasErrors = (diagnostics: Diagnostic[]): boolean => diagnostics.some(({ severity }) => severity === "error");
const lacking = (lack: string, diagnostics: Diagnostic[] = []): Verdict => ({ plans: [], diagnostics, lack });

export function nameOf(against: Comparison, { baseline, state }: Content): string {
  if (against === "empty") return "an empty cluster";
  if (against === "baseline") return baseline ? BASELINES[baseline.origin] : "an earlier spec (none yet)";
  return state ? (STATES[state.origin] ?? "the cluster state that you pasted") : "cluster state (none yet)";
}

/** A baseline with errors was never applied, so it is no baseline. */
export function usableBaseline({ baseline }: Content): string | undefined {
  return baseline && !hasErrors(validate(baseline.text).diagnostics) ? baseline.text : undefined;
}

/** `ofSpec` are the spec's own diagnostics. */
export function verdictOf(content: Content, ofSpec: Diagnostic[]): Verdict {
  if (hasErrors(ofSpec)) return lacking("The plan appears once the spec has no errors.");
  if (content.isWithheld) {
    const [part, remedy] = content.against === "state" ? ["cluster state", "paste that state below"] : ["an earlier spec", "pin a spec of your own"];
    return lacking(`The sender compared this spec with ${part}, and left that out of the link. Ask for a link that includes it, or ${remedy}.`);
  }
  if (content.against === "empty") return plan(content.spec, { showValues: true });
  return content.against === "state" ? againstState(content) : againstBaseline(content);
}

function againstBaseline(content: Content): Verdict {
  const from = usableBaseline(content);
  if (from === undefined) {
    return lacking("There is no earlier spec without errors to compare with. Pin this spec and then edit it, or paste cluster state.");
  }
  if (from === content.spec) {
    return lacking("The spec has no edits yet. Edit it to see what the edit will do. To compare two files, pin the first and then paste the second.");
  }
  return plan(content.spec, { from, showValues: true });
}

function againstState(content: Content): Verdict {
  const { spec, state } = content;
  if (!state?.text.trim()) return lacking("There is no cluster state to compare with. Paste it under “Cluster state”.");
  const { text: live, kinds, errors } = safeState(state.text);
  if (live === undefined) {
    return lacking("The cluster state has errors, so it is neither compared nor stored.", errors.map((found) => ({ ...found, file: "<live>" })));
  }
  if (kinds.length === 0) {
    return lacking("The cluster state has no objects. Check the namespace and the name in the command. If Jenkins does not run yet, compare with an empty cluster.");
  }
  if (kinds.includes("Jenkins") && !kinds.some((kind) => WORKLOADS.includes(kind))) {
    return lacking("The box for cluster state holds a spec, and no Pod. To compare two specs, paste the earlier one in the editor, pin it, and paste the later one.");
  }
  const verdict = plan(spec, { live, showValues: true });
  // An example's cluster state has only the Pod, so its claim is that of the earlier spec.
  if (state.origin !== "user" && content.baseline && spec.includes("persistence")) {
    const { diagnostics } = plan(spec, { from: content.baseline.text });
    verdict.diagnostics.push(...diagnostics.filter(({ path }) => path.startsWith("spec.persistence")));
  }
  return verdict;
}
