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

type Line = [text: string, classes: string][];

/** A `pre` that redraws only the lines that change, since laying out the rest takes a frame. */
export class CodeBlock {
  readonly node = html("pre");
  private text = "";
  private keys: string[] = [];

  show(yaml: string): void {
    if (yaml === this.text) return;
    const [lines, drawn] = [highlighted(yaml), Array.from(this.node.children)];
    const keys = lines.map((line) => JSON.stringify(line));
    lines.forEach((line, index) => {
      if (index >= drawn.length) this.node.append(draw(line));
      else if (keys[index] !== this.keys[index]) drawn[index]?.replaceWith(draw(line));
    });
    for (const surplus of drawn.slice(lines.length)) surplus.remove();
    [this.text, this.keys] = [yaml, keys];
  }
}

function highlighted(yaml: string): Line[] {
  const lines: Line[] = [];
  let line: Line = [];
  const endLine = (): void => {
    lines.push(line);
    line = [];
  };
  highlightCode(yaml, yamlLanguage.parser.parse(yaml), highlighter, (text, classes) => line.push([text, classes]), endLine);
  return line.length > 0 ? [...lines, line] : lines;
}

const draw = (line: Line): HTMLElement =>
  html("div", {}, ...line.map(([text, classes]) => (classes ? html("span", { class: classes }, text) : text)), "\n");
