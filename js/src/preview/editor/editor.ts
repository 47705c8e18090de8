// The spec's editor.
import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, foldGutter, type IndentContext, indentService, syntaxHighlighting } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { drawSelection, EditorView, highlightActiveLine, hoverTooltip, keymap, lineNumbers } from "@codemirror/view";

import type { Diagnostic } from "../../library/api.js";
import { highlighter } from "../highlight.js";
import type { Document, Event } from "../state/document.js";
import { documentOf, sending, withDocument } from "../state/history.js";
import { complete, help } from "./assist.js";
import { addIgnoreRules } from "./ignore-rules.js";
import { showProblems } from "./problems.js";

/** For so long after Escape, Tab leaves the editor. */
const LEAVING_MILLISECONDS = 10_000;

/** The YAML mode does not indent below a key that has no value yet. */
function indentation(context: IndentContext, pos: number): number | undefined {
  const [, lead] = /^( *(?:- +)?)[^\s#][^#]*: *$/.exec(context.lineAt(pos, -1).text) ?? [];
  return lead === undefined || context.simulatedBreak !== pos ? undefined : lead.length + context.unit;
}

export class Editor {
  private readonly view: EditorView;

  constructor(parent: HTMLElement, first: Document, onChange: () => void) {
    const extensions = [
      lineNumbers(),
      foldGutter(),
      withDocument(first),
      drawSelection(),
      highlightActiveLine(),
      bracketMatching(),
      closeBrackets(),
      yaml(),
      indentService.of(indentation),
      EditorView.lineWrapping,
      syntaxHighlighting(highlighter),
      autocompletion({ override: [complete], icons: false, selectOnOpen: false }),
      hoverTooltip(help),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, ...lintKeymap, indentWithTab]),
      EditorView.contentAttributes.of({ "aria-label": "Jenkins spec. Tab indents; Escape and then Tab leaves the editor." }),
      // An Escape that closes a tooltip or ends a selection has to let Tab leave too.
      EditorView.domEventObservers({
        keydown({ key }, view): void {
          if (key === "Escape") view.setTabFocusMode(LEAVING_MILLISECONDS);
        },
      }),
      EditorView.updateListener.of(({ startState, state }) => {
        if (documentOf(startState) !== documentOf(state)) onChange();
      }),
    ];
    this.view = new EditorView({ parent, doc: first.spec, extensions });
  }

  get document(): Document {
    return documentOf(this.view.state);
  }

  send(event: Event): void {
    this.view.dispatch(sending(this.view.state, event));
  }

  /** Undo brings back the document that was there. */
  open(document: Document): void {
    this.send({ type: "open", document });
    this.view.focus();
  }

  showDiagnostics(diagnostics: Diagnostic[]): void {
    showProblems(this.view, diagnostics);
  }

  /** Says whether it found the place for them in the resource called `name`. */
  addIgnoreRules(name: string, rules: Record<string, string[]>): boolean {
    const changes = addIgnoreRules(this.view.state, name, rules);
    this.view.dispatch({ changes, annotations: isolateHistory.of("full") });
    // The button that had the focus goes with the verdict.
    this.view.focus();
    return changes.length > 0;
  }
}
