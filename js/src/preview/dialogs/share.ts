// The dialog that shows what a link will hold, and makes the link.
import { byId, element } from "../dom.js";
import type { Editor } from "../editor/editor.js";
import { extraOf, toFragment } from "../state/link.js";
import { nameOf } from "../state/verdict.js";
import { Dialog } from "./dialog.js";

export function startSharing(editor: Editor): void {
  const includes = byId("share-includes", HTMLInputElement);
  const link = byId("share-link", HTMLInputElement);
  const copy = byId("share-copy", HTMLButtonElement);
  const outcome = element("share-outcome");
  let updates = 0;

  async function update(): Promise<void> {
    const { document } = editor;
    const [extra, name, own] = [extraOf(document), nameOf(document.against, document), ++updates];
    const adds = document.against === "state" ? "It adds this text, in which Secrets have no values:" : "It adds these lines to those of the editor:";
    element("share-extra").hidden = !extra;
    element("share-extra-name").textContent = extra?.hasSecret ? `The link cannot include ${name}, which has a Secret:` : `Include ${name}. ${adds}`;
    element("share-extra-text").textContent = extra?.text ?? "";
    includes.disabled = extra?.hasSecret ?? false;
    [link.value, copy.disabled] = ["", true];
    const fragment = await toFragment(document, includes.checked);
    // The box may have been ticked again meanwhile.
    if (own !== updates) return;
    [link.value, copy.disabled] = [new URL(`#${fragment}`, location.href).href, false];
    const isWhole = !extra || includes.checked;
    outcome.textContent = isWhole ? "" : "The recipient sees no verdict, and is told that the link leaves out what you compared with.";
  }

  function refresh(): void {
    update().catch((error: unknown) => (outcome.textContent = (error as Error).message));
  }

  new Dialog("share", () => {
    includes.checked = false;
    refresh();
    link.focus();
  });
  includes.addEventListener("change", refresh);
  copy.addEventListener("click", () => {
    link.select();
    // A page on plain HTTP has no clipboard.
    const copying = (async (): Promise<void> => navigator.clipboard.writeText(link.value))();
    copying.then(
      () => (outcome.textContent = "The link is copied."),
      () => (outcome.textContent = "The browser did not allow copying. The link is selected, so copy it by hand."),
    );
  });
}
