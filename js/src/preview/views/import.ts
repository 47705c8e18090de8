// The dialog that turns values for the official Helm chart into a spec.
import { type Diagnostic, importValues } from "../../library/api.js";
import { byId, element, html } from "../dom.js";
import { explained, MOST_SHOWN } from "../editor/problems.js";

export function startImport(openSpec: (spec: string) => void): void {
  const dialog = byId("import", HTMLDialogElement);
  const values = byId("import-values", HTMLTextAreaElement);
  const release = byId("import-release", HTMLInputElement);
  const namespace = byId("import-namespace", HTMLInputElement);
  const accept = byId("import-accept", HTMLButtonElement);
  const opener = byId("import-open", HTMLButtonElement);
  let spec = "";

  function update(): void {
    const options = { release: release.value.trim() || undefined, namespace: namespace.value.trim() || undefined };
    const { yaml, diagnostics } = importValues(values.value, options);
    spec = yaml;
    accept.disabled = spec === "";
    const rows = diagnostics.slice(0, MOST_SHOWN).map(row);
    if (diagnostics.length > MOST_SHOWN) rows.push(html("li", {}, `and ${String(diagnostics.length - MOST_SHOWN)} more`));
    element("import-report").replaceChildren(...(rows.length > 0 ? rows : [html("li", {}, "Every key is carried over.")]));
  }

  opener.addEventListener("click", () => {
    update();
    dialog.showModal();
  });
  dialog.addEventListener("input", update);
  element("import-cancel").addEventListener("click", () => {
    dialog.close();
  });
  accept.addEventListener("click", () => {
    dialog.close();
    openSpec(spec);
  });
}

function row(found: Diagnostic): HTMLLIElement {
  const place = found.line == null ? found.severity : `${found.severity}, line ${String(found.line)}`;
  return html("li", { class: found.severity }, html("b", {}, place), " ", ...explained(found));
}
