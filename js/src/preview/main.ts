// Starts the module, and ties the editor to the views.
import startModule from "../../generated/jenkube.js";
import moduleUrl from "../../generated/jenkube_bg.wasm?url";
import { render, validate } from "../library/api.js";
import { copy, element, toast } from "./dom.js";
import { Drafts } from "./drafts.js";
import { Editor } from "./editor/editor.js";
import { type Example, EXAMPLES, liveState } from "./examples.js";
import { Gallery } from "./gallery.js";
import { manifestsOf } from "./manifest.js";
import { fromFragment, toFragment } from "./share.js";
import { recall, remember } from "./storage.js";
import { Tabs } from "./tabs.js";
import { startTheme } from "./theme.js";
import { DiagramView } from "./views/diagram.js";
import { startImport } from "./views/import.js";
import { ManifestsView } from "./views/manifests.js";
import { PlanView } from "./views/plan.js";
import { noBaseline, type Workspace } from "./workspace.js";

startTheme();
await startModule({ module_or_path: moduleUrl }).catch((cause: unknown) => {
  element("problems").textContent = `The WebAssembly module did not start: ${String(cause)}`;
  throw cause;
});

const draft = recall("draft");
const drafts = new Drafts();
/** The last text without errors. */
let valid: string | undefined;
let isPending = false;
let canStore = true;

const editor = new Editor(element("editor"), draft ?? EXAMPLES[0].spec, (switchedTo) => {
  if (switchedTo) switchTo(switchedTo);
  else keepDraft();
  // An editor takes no diagnostics in the middle of its own update.
  if (!isPending) queueMicrotask(update);
  isPending = true;
});
const tabs = new Tabs(update);
const manifests = new ManifestsView(update);
const plan = new PlanView(editor, () => {
  if (editor.text === recall("draft")) keepDraft();
  update();
});
const diagram = new DiagramView((id) => {
  tabs.select("manifests");
  manifests.reveal(id);
});
const gallery = new Gallery(
  (example) => {
    open(ofExample(example));
  },
  (spec) => {
    open({ spec, baseline: noBaseline(), tab: tabs.current });
    drafts.resume(spec);
    keepDraft();
  },
);

function update(): void {
  isPending = false;
  const text = editor.text;
  const options = { order: manifests.order };
  const rendered = tabs.current === "plan" ? undefined : render(text, options);
  const { diagnostics } = rendered ?? validate(text);
  editor.showDiagnostics(diagnostics);
  const hasErrors = diagnostics.some(({ severity }) => severity === "error");
  if (!hasErrors) valid = text;
  plan.defaultTo(valid);
  element("stale").hidden = !hasErrors || valid === undefined;
  if (rendered === undefined) {
    plan.show(valid, !hasErrors, diagnostics);
    return;
  }
  const shown = manifestsOf(hasErrors && valid !== undefined ? render(valid, options) : rendered);
  if (tabs.current === "manifests") manifests.show(shown, !hasErrors);
  else diagram.show(shown);
}

function keepDraft(): void {
  dropLink();
  const isStored = drafts.keep(editor.text);
  if (isStored) remember("baseline", plan.baseline.spec ?? editor.text);
  if (canStore && !isStored) toast("This browser does not store the draft, so a reload will lose it.");
  canStore = isStored;
  gallery.showDrafts(drafts.others);
}

/** The link no longer says what the editor holds. */
function dropLink(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

const present = (): Workspace => ({ spec: editor.text, baseline: plan.baseline, tab: tabs.current });

const ofExample = (example: Example): Workspace => ({
  spec: example.spec,
  baseline: { live: liveState(example), isPublic: true },
  tab: example.tab,
});

/** Undo brings back all that was there. */
function open(next: Workspace): void {
  editor.load(present(), next);
}

function switchTo({ spec, baseline, tab }: Workspace): void {
  dropLink();
  valid = undefined;
  plan.baseline = baseline;
  tabs.show(tab);
  if (spec === recall("draft")) drafts.resume(spec);
  else drafts.leave();
  gallery.showDrafts(drafts.others);
}

async function openLink(): Promise<void> {
  const link = location.hash;
  if (link.length <= 1) return;
  open(await fromFragment(link.slice(1)));
  history.replaceState(null, "", link);
}

async function share(): Promise<void> {
  const { includesState, baseline } = plan;
  history.replaceState(null, "", `#${await toFragment(present(), includesState)}`);
  const holds = includesState ? "the spec and the cluster state, without Secrets" : "the spec and its baseline";
  const lacks = !includesState && baseline.live.trim() !== "" ? " The cluster state is left out, so the plan will differ." : "";
  await copy(location.href, `The link is copied. It holds ${holds}.${lacks}`, `The link is in the address bar.${lacks}`);
}

function showFailure(error: unknown): void {
  toast((error as Error).message);
}

startImport((spec) => {
  open({ spec, baseline: noBaseline(), tab: "manifests" });
});
element("share").addEventListener("click", () => void share().catch(showFailure));
addEventListener("hashchange", () => void openLink().catch(showFailure));
addEventListener("storage", () => {
  gallery.showDrafts(drafts.others);
});

const first = draft === undefined ? ofExample(EXAMPLES[0]) : undefined;
plan.baseline = first?.baseline ?? { ...noBaseline(), spec: recall("baseline") };
tabs.select(first?.tab ?? "plan");
gallery.showDrafts(drafts.others);
await openLink().catch(showFailure);
