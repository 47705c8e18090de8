// Colours YAML, in the editor and in the manifests alike.
import { yamlLanguage } from "@codemirror/lang-yaml";
import { highlightCode, tagHighlighter, tags } from "@lezer/highlight";

import { html } from "./dom.js";

export const highlighter = tagHighlighter([
  { tag: tags.propertyName, class: "yaml-key" },
  { tag: tags.string, class: "yaml-string" },
  { tag: tags.comment, class: "yaml-comment" },
  { tag: [tags.punctuation, tags.meta, tags.labelName, tags.typeName], class: "yaml-mark" },
]);

export function highlighted(yaml: string): DocumentFragment {
  const fragment = document.createDocumentFragment();
  const put = (text: string, classes = ""): void => {
    fragment.append(classes ? html("span", { class: classes }, text) : text);
  };
  highlightCode(yaml, yamlLanguage.parser.parse(yaml), highlighter, put, put.bind(null, "\n"));
  return fragment;
}
