// One plan: a banner, each difference with its verdict, and the steps.
import type { Decision, Loss } from "../../../generated/api.js";
import type { Difference, Plan, Step } from "../../library/api.js";
import { button, type Child, html, prose } from "../dom.js";

type Rules = Record<string, string[]>;

const HEADLINES: Record<Decision, string> = {
  create: "will be created",
  keep: "keeps running",
  patch: "keeps running, and its Pod is patched",
  recreate: "will restart",
  wait: "is between two Pods",
  blocked: "will not be restarted, and needs attention",
  delete: "will be deleted",
  stop: "will be stopped, or stays stopped",
};

const LOSSES: Record<Loss, string> = {
  "running-builds": "builds that do not finish in time, except Pipelines that can resume from the same home",
  home: "jobs and build history of the Jenkins home",
  "newer-history": "changes to the home since the backup that is restored over it",
  "newer-settings": "changes to settings since the checkpoint",
  data: "the password, the user configuration and the home claim",
};

export function report({ name, pod, steps, notes }: Plan, addRules: (rules: Rules) => void): HTMLElement {
  const lost = pod.loses.map((loss) => LOSSES[loss]).join("; ");
  const banner = html(
    "div",
    { class: `banner ${pod.decision}`, role: "status" },
    html("h2", {}, `Jenkins ${name} ${HEADLINES[pod.decision]}`),
    html("p", {}, pod.reason.charAt(0).toUpperCase(), ...prose(`${pod.reason.slice(1)}.`)),
    lost && html("p", {}, `Lost: ${lost}.`),
  );
  const rules = pod.suggestedIgnore as Rules | undefined;
  if (rules) {
    const add = (): void => {
      addRules(rules);
    };
    banner.append(button({}, add, "Add the suggested ignore rules"));
  }
  const gates = pod.gates ?? [];
  const changes = steps.filter(({ housekeeping }) => !housekeeping);
  return html(
    "article",
    {},
    banner,
    gates.length > 0 && html("h3", {}, "Before Jenkins stops, jenkube waits until"),
    html("ol", { class: "gates" }, ...gates.map(({ gate, until }) => html("li", {}, until, " ", html("code", {}, gate)))),
    pod.differences.length > 0 && html("h3", {}, "Differences in the Pod"),
    html("ul", { class: "differences" }, ...pod.differences.map(difference)),
    changes.length > 0 && html("h3", {}, "Steps"),
    html("ol", { class: "steps" }, ...changes.map(step)),
    ...notes.map((note) => html("p", { class: "notice" }, ...prose(note))),
  );
}

function difference({ path, from, to, verdict, rule, origin, note }: Difference): HTMLElement {
  const sides = origin === "spec" ? change(from, to) : [value("In the Pod", from), value("In the spec", to)];
  return html(
    "li",
    {},
    html("span", { class: `verdict ${verdict}` }, verdict),
    html("div", {}, html("code", {}, path), ...sides, html("small", {}, [rule, note].filter(Boolean).join(": "))),
  );
}

function step(one: Step): HTMLElement {
  const subject = one.action === "run-script" ? one.key : `${one.kind} ${one.name}`;
  const changes = (one.changes ?? []).map(({ path, from, to }) =>
    // Of a whole file there is only a digest.
    html("div", {}, html("code", {}, path), ...(/^data\[[^\]]*\]$/.test(path) ? [] : change(from, to))),
  );
  return html("li", {}, html("b", {}, one.action), ` ${subject}`, one.reason && html("small", {}, one.reason), ...changes);
}

const change = (from: unknown, to: unknown): Child[] => [value("−", from, "removed"), value("+", to, "added")];

function value(label: string, content: unknown, tone = ""): Child {
  const text = typeof content === "string" && content !== "" ? content : JSON.stringify(content);
  return content != null && html("div", { class: `value ${tone}` }, html("span", {}, label), html("code", {}, text));
}
