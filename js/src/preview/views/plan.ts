// The plan, and the controls that say what the spec is compared with.
import type { Diagnostic } from "../../library/api.js";
import { byId, element, html, redraw, toast } from "../dom.js";
import type { Editor } from "../editor/editor.js";
import { explained } from "../editor/problems.js";
import { COMPARISONS, type Document } from "../state/document.js";
import { hasErrors, nameOf, verdictOf } from "../state/verdict.js";
import { TextBox } from "../text-box.js";
import { report } from "./plan-report.js";

export class PlanView {
  private readonly against = byId("against", HTMLSelectElement);
  private readonly state: TextBox;

  constructor(private readonly editor: Editor) {
    const enter = (text: string, isAllNew: boolean): void => {
      editor.send({ type: isAllNew ? "replace-state" : "edit-state", text });
    };
    this.state = new TextBox("live", enter);
    this.against.append(...COMPARISONS.map((value) => html("option", { value })));
    this.against.addEventListener("change", () => {
      const against = COMPARISONS[this.against.selectedIndex] ?? "baseline";
      editor.send({ type: "compare", against });
      if (against === "state") byId("live-box", HTMLDetailsElement).open = true;
    });
    element("pin").addEventListener("click", () => {
      editor.send({ type: "pin", text: editor.document.spec });
    });
    element("pin-replaced").addEventListener("click", () => {
      editor.send({ type: "pin", text: editor.document.replaced ?? "" });
      this.against.focus();
    });
    element("plan").addEventListener("dragover", (event) => {
      event.preventDefault();
    });
    const drop = (event: DragEvent): void => {
      event.preventDefault();
      // The box would insert the file into the text that it has.
      event.stopPropagation();
      const text = event.dataTransfer?.files[0]?.arrayBuffer().then(decode) ?? Promise.resolve(event.dataTransfer?.getData("text"));
      void text.then((dropped) => {
        if (dropped) enter(dropped, true);
      });
    };
    element("plan").addEventListener("drop", drop, { capture: true });
  }

  /** `ofSpec` are the diagnostics that the editor shows already. */
  show(document: Document, ofSpec: Diagnostic[]): void {
    COMPARISONS.forEach((against, index) => {
      this.against.options[index]?.replaceChildren(nameOf(against, document));
    });
    this.against.value = document.against;
    this.state.text = document.state?.text ?? "";
    byId("pin", HTMLButtonElement).disabled = hasErrors(ofSpec);
    element("pin-replaced").hidden = document.replaced === undefined || document.baseline?.origin !== "paste";
    element("baseline-box").hidden = document.against !== "baseline" || !document.baseline;
    if (element("baseline").textContent !== document.baseline?.text) element("baseline").textContent = document.baseline?.text ?? "";

    const { plans, diagnostics, lack } = verdictOf(document, ofSpec);
    const shown = new Set(ofSpec.map(({ message }) => message));
    const own = diagnostics.filter(({ message }) => !shown.has(message) && shown.add(message));
    const problems = own.slice(0, 20).map((found) => {
      const place = found.file === "<live>" && `Cluster state${found.line == null ? "" : `, line ${String(found.line)}`}: `;
      return html("p", { class: `notice ${found.severity}` }, place, ...explained(found));
    });
    const reports = plans.map((one) =>
      report(one, (rules) => {
        if (!this.editor.addIgnoreRules(one.name, rules)) toast("This resource has no `lifecycle` block of its own to add the rules to.");
      }),
    );
    const reason = lack !== undefined && html("p", { class: "no-verdict", role: "status" }, lack);
    redraw(element("plan-report"), [html("div", {}, reason, ...problems), ...reports]);
  }
}

/** PowerShell redirects output as UTF-16, and with CRLF, which the box reads as LF. */
function decode(bytes: ArrayBuffer): string {
  const [first, second] = new Uint8Array(bytes);
  return new TextDecoder(first === 0xff && second === 0xfe ? "utf-16le" : "utf-8").decode(bytes).replaceAll("\r\n", "\n");
}
