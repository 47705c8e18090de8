// The spec's editor.
import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab, isolateHistory } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, foldGutter, type IndentContext, indentService, syntaxHighlighting } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { Annotation } from "@codemirror/state";
import { drawSelection, EditorView, highlightActiveLine, hoverTooltip, keymap, lineNumbers } from "@codemirror/view";

import type { Diagnostic } from "../../library/api.js";
import { highlighter } from "../highlight.js";
import { complete, help } from "./assist.js";
import { addIgnoreRules } from "./ignore-rules.js";
import { showProblems } from "./problems.js";

const loaded = Annotation.define<true>();

/** The YAML mode does not indent below a key that has no value yet. */
function indentation(context: IndentContext, pos: number): number | undefined {
  const [, lead] = /^( *(?:- +)?)[^\s#][^#]*: *$/.exec(context.lineAt(pos, -1).text) ?? [];
  return lead === undefined || context.simulatedBreak !== pos ? undefined : lead.length + context.unit;
}

export class Editor {
  private readonly view: EditorView;

  constructor(parent: HTMLElement, doc: string, onChange: (isUsersEdit: boolean) => void) {
    const extensions = [
      lineNumbers(),
      foldGutter(),
      history(),
      drawSelection(),
      highlightActiveLine(),
      bracketMatching(),
      closeBrackets(),
      yaml(),
      indentService.of(indentation),
      EditorView.lineWrapping,
      syntaxHighlighting(highlighter),
      autocompletion({ override: [complete], icons: false }),
      hoverTooltip(help),
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, ...lintKeymap, indentWithTab]),
      EditorView.contentAttributes.of({ "aria-label": "Jenkins spec. Tab indents; Escape and then Tab leaves the editor." }),
      EditorView.updateListener.of(({ docChanged, transactions }) => {
        if (docChanged) onChange(!transactions.some((transaction) => transaction.annotation(loaded)));
      }),
    ];
    this.view = new EditorView({ parent, doc, extensions });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  load(text: string): void {
    this.view.dispatch({
      changes: { from: 0, to: this.view.state.doc.length, insert: text },
      selection: { anchor: 0 },
      scrollIntoView: true,
      annotations: [loaded.of(true), isolateHistory.of("full")],
    });
  }

  showDiagnostics(diagnostics: Diagnostic[]): void {
    showProblems(this.view, diagnostics);
  }

  /** Says whether it found the place for them in the resource called `name`. */
  addIgnoreRules(name: string, rules: Record<string, string[]>): boolean {
    const changes = addIgnoreRules(this.view.state, name, rules);
    this.view.dispatch({ changes, annotations: isolateHistory.of("full") });
    return changes.length > 0;
  }
}
