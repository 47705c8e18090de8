// The dialog that turns values for the official Helm chart into a spec.
import { type Diagnostic, importValues } from "../../library/api.js";
import { byId, element, html } from "../dom.js";
import type { Editor } from "../editor/editor.js";
import { explained, MOST_SHOWN } from "../editor/problems.js";
import { newDocument, unedited } from "../state/document.js";
import { TextBox } from "../text-box.js";
import { Dialog } from "./dialog.js";

export function startImport(editor: Editor): void {
  const values = new TextBox("import-values", update);
  const release = byId("import-release", HTMLInputElement);
  const namespace = byId("import-namespace", HTMLInputElement);
  const accept = byId("import-accept", HTMLButtonElement);
  let spec = "";

  function update(): void {
    const options = { release: release.value.trim() || undefined, namespace: namespace.value.trim() || undefined };
    const { yaml, diagnostics } = values.text.trim() === "" ? { yaml: "", diagnostics: [] } : importValues(values.text, options);
    spec = yaml;
    accept.disabled = spec === "";
    const rows = diagnostics.slice(0, MOST_SHOWN).map(row);
    if (diagnostics.length > MOST_SHOWN) rows.push(html("li", {}, `and ${String(diagnostics.length - MOST_SHOWN)} more`));
    if (rows.length === 0 && spec !== "") rows.push(html("li", {}, "Every key is carried over."));
    element("import-report").replaceChildren(...rows);
  }

  const dialog = new Dialog("import", () => {
    update();
    values.focus();
  });
  for (const input of [release, namespace]) input.addEventListener("input", update);
  accept.addEventListener("click", () => {
    dialog.close();
    editor.open(newDocument(unedited(spec, "import"), "manifests"));
  });
}

function row(found: Diagnostic): HTMLLIElement {
  const place = found.line == null ? found.severity : `${found.severity}, line ${String(found.line)}`;
  return html("li", { class: found.severity }, html("b", {}, place), " ", ...explained(found));
}
