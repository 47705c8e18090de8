// Builds elements. A string child is always text.

export type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number>;

function fill<T extends Element>(node: T, attributes: Attributes, children: Child[]): T {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children.filter((child): child is Node | string => Boolean(child)));
  return node;
}

export function html<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Attributes = {}, ...children: Child[]): HTMLElementTagNameMap[K] {
  return fill(document.createElement(tag), attributes, children);
}

export function svg<K extends keyof SVGElementTagNameMap>(tag: K, attributes: Attributes = {}, ...children: Child[]): SVGElementTagNameMap[K] {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(attributes: Attributes, onClick: () => void, ...children: Child[]): HTMLButtonElement {
  const node = html("button", { type: "button", ...attributes }, ...children);
  node.addEventListener("click", onClick);
  return node;
}

/** As `replaceChildren`, but what is unchanged stays, and needs no new layout. A button's listener may have changed. */
export function redraw(parent: Node, children: Node[]): void {
  const present = Array.from(parent.childNodes);
  for (const surplus of present.slice(children.length)) surplus.remove();
  children.forEach((child, index) => {
    const old = present[index];
    if (old === undefined) parent.appendChild(child);
    else if (child instanceof HTMLButtonElement || !old.cloneNode().isEqualNode(child.cloneNode())) old.replaceWith(child);
    else redraw(old, Array.from(child.childNodes));
  });
}

export function byId<T extends HTMLElement>(id: string, type: new () => T): T {
  const node = document.getElementById(id);
  if (node instanceof type) return node;
  throw new Error(`the page has no #${id}`);
}

export const element = (id: string): HTMLElement => byId(id, HTMLElement);

/** The engine's messages mark names with backticks. */
export function prose(text: string): Child[] {
  return text.split("`").map((part, index) => (index % 2 === 1 ? html("code", {}, part) : part));
}

let hideToast: number | undefined;

export function toast(message: string): void {
  element("toast").textContent = message;
  clearTimeout(hideToast);
  hideToast = window.setTimeout(() => (element("toast").textContent = ""), 5000);
}

export async function copy(text: string, done: string, failed = "The browser did not allow copying."): Promise<void> {
  try {
    await navigator.clipboard.writeText(text);
    toast(done);
  } catch {
    toast(failed);
  }
}
