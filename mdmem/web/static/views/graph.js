// The graph around a file: what it points at lies to the right, and what points at it to the left.

import { get } from "../api.js";
import { h, svg } from "../dom.js";
import { address, choice, empty, toFile } from "../parts.js";
import { number } from "../words.js";
import { bar } from "./file.js";

const [WIDTH, HEIGHT, ACROSS, DOWN] = [184, 60, 280, 78];
const EDGES = {
  link: "",
  entity: "mentions",
  supersedes: "replaces",
  overrides: "overrides",
  proposes: "would replace",
};

export const load = ({ file, depth = "1" }) => get("graph", { around: file, depth });

export function draw(graph, { file, depth = "1" }) {
  const steps = choice("Depth", { 1: "1 step", 2: "2 steps" }, depth, (chosen) =>
    location.replace(address("graph", { file, depth: chosen })),
  );
  const centre = graph.nodes.find((node) => node.id === graph.around);
  const top = bar(
    centre?.citation ?? file,
    steps,
    centre?.citation && h("a.button", { href: toFile(centre.citation) }, "Open"),
  );
  if (!graph.edges.length)
    return h(
      "div",
      top,
      empty(
        "graph",
        "Nothing is connected to this yet",
        "Wikilinks such as `[[Roadmap]]`, shared entities and replaced notes all show here.",
      ),
    );
  const places = layout(graph);
  const size = {
    width: Math.max(...[...places.values()].map(({ x }) => x)) + WIDTH,
    height: Math.max(...[...places.values()].map(({ y }) => y)) + HEIGHT,
  };
  const lines = svg(
    "svg",
    { ...size, "aria-hidden": "true" },
    graph.edges.map((link) => edge(link, places)),
  );
  const nodes = graph.nodes.map((item) => node(item, places.get(item.id), item === centre, depth));
  const hint = `Choose a neighbour to move there.${graph.left_out ? ` ${number(graph.left_out)} more did not fit.` : ""}`;
  return h(".graph", top, h(".canvas", h(".web", lines, nodes)), h("p.remark", hint));
}

export const arrived = (view) => view.querySelector(".centre")?.scrollIntoView({ block: "center", inline: "center" });

/** Places the nodes, each one column further out than the node through which it was reached. */
function layout({ around, nodes, edges }) {
  const column = new Map([[around, 0]]);
  for (const [id, at] of column) {
    for (const { source, target } of edges) {
      const other = source === id ? target : target === id ? source : id;
      if (!column.has(other)) column.set(other, at + (Math.sign(at) || (source === id ? 1 : -1)));
    }
  }
  for (const { id } of nodes) if (!column.has(id)) column.set(id, 0);
  const columns = Map.groupBy(column.keys(), (id) => column.get(id));
  const [left, tallest] = [Math.min(...columns.keys()), Math.max(...[...columns.values()].map((ids) => ids.length))];
  const place = (at, ids) =>
    ids.map((id, row) => [id, { x: (at - left) * ACROSS, y: (row + (tallest - ids.length) / 2) * DOWN }]);
  return new Map([...columns].flatMap(([at, ids]) => place(at, ids)));
}

function edge({ source, target, kind }, places) {
  const [from, to] = [places.get(source), places.get(target)];
  const [x1, x2] = [from.x + (to.x >= from.x ? WIDTH : 0), to.x + (to.x > from.x ? 0 : WIDTH)];
  const [y1, y2] = [from.y + HEIGHT / 2, to.y + HEIGHT / 2];
  const bend = x1 === x2 ? x1 + 30 : (x1 + x2) / 2;
  const back = 5 * Math.sign(bend - x2);
  return svg(
    `g.edge.${kind}`,
    svg("path", { d: `M${x1} ${y1}C${bend} ${y1} ${bend} ${y2} ${x2} ${y2}` }),
    svg("path.tip", { d: `M${x2 + back} ${y2 - 3.5}L${x2} ${y2}l${back} 3.5` }),
    svg("text", { x: bend, y: (y1 + y2) / 2 + 3 }, EDGES[kind] ?? kind),
  );
}

function node({ id, label, kind, state, citation, more }, { x, y }, isCentre, depth) {
  const href = isCentre && citation ? toFile(citation) : address("graph", { file: citation ?? id, depth });
  const about = [kind, state !== "live" && (state === "dead" ? "retired" : state), more > 0 && `${more} more`]
    .filter(Boolean)
    .join(" · ");
  const box = { "--x": `${x}px`, "--y": `${y}px`, "--width": `${WIDTH}px`, "--height": `${HEIGHT}px` };
  return h(
    `a.node.is-${kind}.${state}.${isCentre ? "centre" : ""}`,
    { href, title: label, ...box },
    h("span", label),
    h("small", about),
  );
}
