// Starts the module, and shows the editor's document in the views.
import startModule from "../../generated/jenkube.js";
import moduleUrl from "../../generated/jenkube_bg.wasm?url";
import { render, validate } from "../library/api.js";
import { startImport } from "./dialogs/import.js";
import { startOpening } from "./dialogs/open.js";
import { startSharing } from "./dialogs/share.js";
import { element } from "./dom.js";
import { Editor } from "./editor/editor.js";
import { EXAMPLES, ofExample } from "./examples.js";
import { manifestsOf } from "./manifest.js";
import { Drafts } from "./state/drafts.js";
import { fromFragment } from "./state/link.js";
import { Store } from "./state/store.js";
import { hasErrors } from "./state/verdict.js";
import { showTab, startTabs } from "./tabs.js";
import { startTheme } from "./theme.js";
import { DiagramView } from "./views/diagram.js";
import { ManifestsView } from "./views/manifests.js";
import { PlanView } from "./views/plan.js";

const local = new Store(() => localStorage);
startTheme(local);
await startModule({ module_or_path: moduleUrl }).catch((cause: unknown) => {
  element("problems").textContent = `The WebAssembly module did not start: ${String(cause)}`;
  throw cause;
});

const drafts = new Drafts(local, new Store(() => sessionStorage));
/** The last text without errors, and the identity of its document. */
let valid: { spec: string; identity: object } | undefined;
let isPending = false;

const editor = new Editor(element("editor"), drafts.restore() ?? ofExample(EXAMPLES[0]), () => {
  leaveLink();
  element("unsaved").hidden = drafts.save(editor.document);
  showTab(editor.document.tab);
  // An editor takes no diagnostics in the middle of its own update.
  if (!isPending) queueMicrotask(update);
  isPending = true;
});
const manifests = new ManifestsView(update);
const plan = new PlanView(editor);
const diagram = new DiagramView((id) => {
  editor.send({ type: "view", tab: "manifests" });
  queueMicrotask(() => {
    manifests.reveal(id);
  });
});

function update(): void {
  isPending = false;
  const { document } = editor;
  const { spec, identity, tab } = document;
  const options = { order: manifests.order };
  const rendered = tab === "plan" ? undefined : render(spec, options);
  const { diagnostics } = rendered ?? validate(spec);
  editor.showDiagnostics(diagnostics);
  const isValid = !hasErrors(diagnostics);
  if (isValid) valid = { spec, identity };
  const earlier = !isValid && valid?.identity === identity ? valid.spec : undefined;
  element("stale").hidden = earlier === undefined || tab === "plan";
  if (rendered === undefined) {
    plan.show(document, diagnostics);
    return;
  }
  const shown = manifestsOf(earlier === undefined ? rendered : render(earlier, options));
  if (tab === "manifests") manifests.show(shown, isValid);
  else diagram.show(shown, earlier ?? spec);
}

/** The address keeps no link, since a reload would open the link in place of the document. */
function leaveLink(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
  showLinkError(undefined);
}

/** Under the address of a link that does not open, the page shows no other document. */
function showLinkError(message: string | undefined): void {
  element("link-error").hidden = message === undefined;
  element("link-error-cause").textContent = message ?? "";
  for (const id of ["workspace", "share-open"]) element(id).hidden = message !== undefined;
}

async function openLink(): Promise<void> {
  if (location.hash.length <= 1) return;
  try {
    editor.open(await fromFragment(location.hash.slice(1)));
  } catch (error) {
    showLinkError((error as Error).message);
  }
}

startTabs((tab) => {
  editor.send({ type: "view", tab });
});
startOpening(editor, drafts);
startImport(editor);
startSharing(editor);
element("link-error-close").addEventListener("click", () => {
  editor.open(editor.document);
});
addEventListener("hashchange", () => void openLink());

await openLink();
drafts.save(editor.document);
showTab(editor.document.tab);
update();
