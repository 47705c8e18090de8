// The dialog that opens an example or a draft, and deletes drafts.
import { sort } from "../../library/api.js";
import { button, element, html } from "../dom.js";
import type { Editor } from "../editor/editor.js";
import { EXAMPLES, ofExample } from "../examples.js";
import { manifestsOf } from "../manifest.js";
import { type Content, type Document, newDocument } from "../state/document.js";
import type { Draft, Drafts } from "../state/drafts.js";
import { Dialog } from "./dialog.js";

export function startOpening(editor: Editor, drafts: Drafts): void {
  const dialog = new Dialog("documents", showDrafts);

  function open(document: Document): void {
    dialog.close();
    editor.open(document);
  }

  function showDrafts(): void {
    const all = drafts.list();
    element("draft-list").replaceChildren(...all.map((draft) => row(draft, all)));
    element("no-drafts").hidden = all.length > 0;
  }

  function row(draft: Draft, all: Draft[]): HTMLElement {
    const isOpen = drafts.keyOf(editor.document) === draft.key;
    const title = [jenkinsIn(draft.content), tellingLine(draft, all)].filter(Boolean).join(" · ");
    const note = `${isOpen ? "Open now. " : ""}Saved ${new Date(draft.saved).toLocaleString()}`;
    const resume = (): void => {
      open(isOpen ? editor.document : newDocument(draft.content, editor.document.tab));
    };
    const remove = (): void => {
      // The open document would be stored again at its next change.
      if (isOpen) editor.open(ofExample(EXAMPLES[0]));
      drafts.remove(draft.key);
      showDrafts();
      element("documents-close").focus();
    };
    return html("li", {}, button({}, resume, title, html("small", {}, note)), button({ "aria-label": `Delete ${title}` }, remove, "Delete"));
  }

  for (const example of EXAMPLES) {
    const show = (): void => {
      open(ofExample(example));
    };
    element("example-list").append(html("li", {}, button({}, show, example.title)));
  }
}

function jenkinsIn({ spec }: Content): string {
  const found = manifestsOf(sort(spec)).find(({ kind }) => kind === "Jenkins");
  return found ? [found.namespace, found.name].filter(Boolean).join("/") : "A spec with errors";
}

/** The first line that tells a draft from its baseline and from the other drafts, or from either. */
function tellingLine({ content }: Draft, all: Draft[]): string | undefined {
  const linesOf = (text = ""): string[] => text.split("\n").map((line) => line.trim());
  const before = new Set(linesOf(content.baseline?.text));
  const others = new Set(all.filter((other) => other.content !== content).flatMap((other) => linesOf(other.content.spec)));
  const lines = linesOf(content.spec).filter(Boolean);
  const edited = lines.filter((line) => content.baseline && !before.has(line));
  const own = lines.filter((line) => all.length > 1 && !others.has(line));
  return (edited.find((line) => !others.has(line)) ?? own[0] ?? edited[0])?.slice(0, 80);
}
