// The objects as boxes, and their relations as arrows.
import dagre from "@dagrejs/dagre";

import { element, html, svg } from "../dom.js";
import type { Manifest } from "../manifest.js";
import { agents, repositories } from "./beyond-manifests.js";
import { type Relation, relations } from "./relations.js";

const MOST_OBJECTS = 150;
const BOX_HEIGHT = 42;
const CHARACTER_WIDTH = 6.7;
const PADDING = 10;

interface Box {
  x: number;
  y: number;
  width: number;
}

interface Arrow {
  x: number;
  y: number;
  points: { x: number; y: number }[];
}

export class DiagramView {
  private drawn: string | undefined;

  constructor(private readonly onOpen: (id: string) => void) {}

  show(manifests: Manifest[], spec: string): void {
    if (manifests.length === 0 || manifests.length > MOST_OBJECTS) {
      const why = manifests.length === 0 ? "The diagram appears once the spec has no errors." : "These are too many objects to draw.";
      element("diagram").replaceChildren(html("p", { class: "empty" }, why));
      this.drawn = undefined;
      return;
    }
    const all = [...relations(manifests), ...repositories(manifests), ...agents(manifests, spec)];
    // Of two arrows between the same objects, the later one stays.
    const arrows = [...new Map(all.map((relation) => [`${relation.from.id}\n${relation.to.id}`, relation])).values()];
    const objects = [...new Map([...manifests, ...arrows.map(({ to }) => to)].map((one) => [one.id, one])).values()];
    // Most edits change no name, and a layout takes longer than everything else.
    const shape = JSON.stringify([objects.map(({ id }) => id), arrows.map(({ from, verb, to }) => [from.id, verb, to.id])]);
    if (shape === this.drawn) return;
    this.drawn = shape;
    const legend = html("p", { class: "notice" }, "Click an object to open its manifest. A dashed one has no manifest: you provide it, or Jenkins starts it.");
    element("diagram").replaceChildren(legend, this.draw(objects, arrows));
  }

  private draw(objects: Manifest[], arrows: Relation[]): SVGElement {
    const graph = new dagre.graphlib.Graph().setGraph({ rankdir: "LR", nodesep: 12, ranksep: 20, edgesep: 6, marginx: 4, marginy: 4 });
    for (const object of objects) {
      const characters = Math.max(object.kind.length, shortName(object).length);
      graph.setNode(object.id, { width: characters * CHARACTER_WIDTH + 2 * PADDING, height: BOX_HEIGHT });
    }
    for (const { from, verb, to } of arrows) graph.setEdge(from.id, to.id, { width: verb.length * 5.5, height: 12, labelpos: "c" });
    dagre.layout(graph);
    const { width = 0, height = 0 } = graph.graph() as { width?: number; height?: number };
    const head = svg("path", { d: "M0 0L8 4L0 8z" });
    const picture = svg(
      "svg",
      { viewBox: `0 0 ${String(width)} ${String(height)}`, role: "group", "aria-label": "Objects and their relations" },
      svg("marker", { id: "head", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" }, head),
      ...arrows.map(({ from, verb, to }) => arrow(graph.edge(from.id, to.id) as Arrow, verb)),
      ...objects.map((object) => this.box(object, graph.node(object.id) as Box, arrows)),
    );
    Object.assign(picture.style, { maxWidth: `${String(width * 1.15)}px`, minWidth: `${String(width * 0.75)}px` });
    return picture;
  }

  private box(object: Manifest, { x, y, width }: Box, arrows: Relation[]): SVGElement {
    const own = arrows.filter(({ from }) => from.id === object.id).map(({ verb, to }) => `${verb} ${to.kind} ${to.name}`);
    const isRendered = object.yaml !== "";
    const node = svg(
      "g",
      {
        class: isRendered ? "object" : "object outside",
        transform: `translate(${String(x - width / 2)} ${String(y - BOX_HEIGHT / 2)})`,
        "aria-label": `${object.kind} ${object.name}`,
        ...(isRendered ? { role: "button", tabindex: 0 } : { role: "img" }),
      },
      svg("title", {}, [object.name, ...own].join("\n")),
      svg("rect", { width, height: BOX_HEIGHT, rx: 6 }),
      svg("text", { x: PADDING, y: 17, class: "kind" }, object.kind),
      svg("text", { x: PADDING, y: 33 }, shortName(object)),
    );
    const open = (event: Event): void => {
      if (!isRendered || (event instanceof KeyboardEvent && !["Enter", " "].includes(event.key))) return;
      event.preventDefault();
      this.onOpen(object.id);
    };
    node.addEventListener("click", open);
    node.addEventListener("keydown", open);
    return node;
  }
}

/** Nearly every name starts alike. */
const shortName = ({ name }: Manifest): string => name.replace(/^jenkins-operator-(?=.+-)/, "…");

function arrow({ x, y, points }: Arrow, verb: string): SVGElement {
  const at = (point: Arrow["points"][number]): string => `${String(point.x)} ${String(point.y)}`;
  // Each bend is the control point of a curve to the middle of the next stretch.
  const curves = points.slice(1, -1).map((bend, index) => {
    const next = points[index + 2] ?? bend;
    return `Q${at(bend)} ${at({ x: (bend.x + next.x) / 2, y: (bend.y + next.y) / 2 })}`;
  });
  const [start = { x, y }, end = { x, y }] = [points[0], points.at(-1)];
  const line = svg("path", { d: `M${at(start)}${curves.join("")}L${at(end)}`, "marker-end": "url(#head)" });
  return svg("g", { class: "arrow", "aria-hidden": "true" }, line, svg("text", { x, y: y + 3 }, verb));
}
