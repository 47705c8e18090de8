// A box for YAML that the user pastes. It numbers its lines, because diagnostics cite them.
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";

import { element } from "./dom.js";
import { hasField } from "./state/document.js";
import { leavesNoField } from "./state/history.js";

export class TextBox {
  private readonly view: EditorView;
  private readonly extensions: Extension;

  /** The element `id` gets the box, and the element with `-label` after that id names the box. */
  constructor(id: string, onInput: (text: string, isAllNew: boolean) => void) {
    this.extensions = [
      lineNumbers(),
      history(),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ "aria-labelledby": `${id}-label` }),
      EditorView.updateListener.of(({ docChanged, startState, transactions }) => {
        if (docChanged) onInput(this.text, hasField(startState.doc.toString()) && transactions.some(leavesNoField));
      }),
    ];
    this.view = new EditorView({ parent: element(id), extensions: this.extensions });
  }

  get text(): string {
    return this.view.state.doc.toString();
  }

  /** This is no input of the user's, and cannot be undone in the box. */
  set text(doc: string) {
    if (doc !== this.text) this.view.setState(EditorState.create({ doc, extensions: this.extensions }));
  }

  focus(): void {
    this.view.focus();
  }
}
