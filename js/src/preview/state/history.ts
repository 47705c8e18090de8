// Keeps the document in the editor's state, so that undo and redo bring all of it back.
import { history, invertedEffects, isolateHistory } from "@codemirror/commands";
import { type EditorState, type Extension, StateEffect, StateField, type Transaction, type TransactionSpec } from "@codemirror/state";

import { type Document, type Event, hasField, newDocument, next } from "./document.js";

const sent = StateEffect.define<Event>();

const field = StateField.define<Document>({
  create: () => newDocument({ spec: "", against: "baseline" }, "plan"),
  update: (document, transaction) => eventsOf(transaction).reduce(next, document),
});

function eventsOf(transaction: Transaction): Event[] {
  const events = transaction.effects.filter((effect) => effect.is(sent)).map(({ value }) => value);
  if (!transaction.docChanged) return events;
  const isOfHistory = transaction.isUserEvent("undo") || transaction.isUserEvent("redo");
  const isReplaced = events.length === 0 && !isOfHistory && leavesNoField(transaction);
  return [...events, { type: isReplaced ? "replace" : "edit", spec: transaction.newDoc.toString() }];
}

/** Whether the transaction takes all fields of the earlier text away. */
export function leavesNoField({ changes, startState }: Transaction): boolean {
  let text = "";
  changes.iterGaps((from, _, length) => (text += startState.sliceDoc(from, from + length)));
  return !hasField(text);
}

export const documentOf = (state: EditorState): Document => state.field(field);

export function withDocument(first: Document): Extension {
  const wayBack = invertedEffects.of((transaction) => {
    const leaves = eventsOf(transaction).some(({ type }) => type === "open" || type === "replace");
    return leaves ? [sent.of({ type: "open", document: documentOf(transaction.startState) })] : [];
  });
  return [field.init(() => first), history(), wayBack];
}

export function sending(state: EditorState, event: Event): TransactionSpec {
  if (event.type !== "open") return { effects: sent.of(event) };
  return {
    changes: { from: 0, to: state.doc.length, insert: event.document.spec },
    selection: { anchor: 0 },
    scrollIntoView: true,
    effects: sent.of(event),
    annotations: isolateHistory.of("full"),
  };
}
