"""A graph as a tree for the terminal, or as a Mermaid chart."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mdmem.cli import output, show
from mdmem.cli.output import say, style

if TYPE_CHECKING:
    from mdmem.reports.graph import Edge, Graph, Node

# Each kind of edge, read from its source and from its target.
_VERBS = {
    "link": ("links to", "linked from"),
    "entity": ("about", "named by"),
    "supersedes": ("replaces", "replaced by"),
    "overrides": ("overrides", "overridden by"),
    "proposes": ("would retire", "would be retired by"),
}
_MARKS = {"dead": "no longer holds", "overridden": "does not hold here", "held": "held for review"}
_SHAPES = {"note": '("{}")', "entity": '(["{}"])', "unwritten": '(["{}"])'}
# All but plain words and the punctuation inside them. Mermaid takes "direction TB" as an order even in quotes.
_UNSAFE = r"[^\w ,'.()?/…-]|_|(?<!\w)-|(?<=\d)[.)](?= )|(?<=www)\.|(?<=direction) "

Branches = dict[str, list[tuple["Edge", str]]]


def _edges_by_node(graph: "Graph") -> Branches:
    found: Branches = {node.id: [] for node in graph.nodes}
    for edge in graph.edges:
        found[edge.source].append((edge, edge.target))
        found[edge.target].append((edge, edge.source))
    return found


def tree(graph: "Graph") -> None:
    """Prints the graph as a tree, each edge once. A whole store is drawn as its hubs, one step deep."""
    nodes, edges = {node.id: node for node in graph.nodes}, _edges_by_node(graph)
    drawn: set[Edge] = set()

    def undrawn(id: str) -> list[tuple["Edge", str]]:
        found = [(edge, other) for edge, other in edges[id] if edge not in drawn]
        drawn.update(edge for edge, _ in found)
        return found

    if graph.around:
        say(*_described(nodes[graph.around]))
        reached = _nearest_first(graph.around, edges)
        return _branches(graph.around, {id: undrawn(id) for id in reached}, set(reached.values()), nodes)
    for id in sorted(nodes, key=lambda id: -len(edges[id]) - nodes[id].more):
        gap = bool(drawn)
        if (branches := undrawn(id)) or nodes[id].more:
            if gap:
                say()
            say(*_described(nodes[id]))
            _branches(id, {id: branches}, set(), nodes)
    return None


def _nearest_first(centre: str, edges: Branches) -> dict[str, "Edge | None"]:
    """Returns the nodes, nearest to `centre` first, each with the edge by which it is first reached."""
    order: list[str] = [centre]
    reached: dict[str, Edge | None] = {centre: None}
    for id in order:
        for edge, other in edges[id]:
            if other not in reached:
                reached[other] = edge
                order.append(other)
    return reached


def _branches(id: str, below: Branches, trunk: "set[Edge | None]", nodes: dict[str, "Node"], indent: str = "") -> None:
    """Prints the branches below a node. Only the edges of the `trunk` are followed, so a cycle ends."""
    fork, last, bar = ("├─", "└─", "│  ") if output.can_show("├") else ("|-", "`-", "|  ")
    branches, more = below[id], nodes[id].more
    for number, (edge, other) in enumerate(branches, 1):
        is_last = number == len(branches) and not more
        verb = _VERBS[edge.kind][edge.source != id]
        say(style(f"{indent}{last if is_last else fork} {verb}", "dim"), *_described(nodes[other]))
        if edge in trunk:
            _branches(other, below, trunk, nodes, indent + ("   " if is_last else bar))
    if more:
        say(style(f"{indent}{last} and {more:,} more, not shown", "dim"))


def _described(node: "Node") -> list[str]:
    mark = style(f"({_MARKS[node.state]})", "yellow") if node.state in _MARKS else ""
    if node.kind == "note":
        return [mark, show.line(node.label, 70), style(node.id, "cyan")]
    if not node.citation:
        return [style(node.label, "bold"), style(f"({node.kind})", "dim")]
    folder, name, suffix = show.line(node.citation, 200).rpartition(node.label)
    return [output.Styled(style(folder, "dim") + style(name, "bold") + style(suffix, "dim"))]


def mermaid(graph: "Graph") -> Iterator[str]:
    """Yields the lines of a Mermaid chart. Only our own ids are syntax; what a person wrote is an escaped label."""
    edges = _edges_by_node(graph)
    ids = {node.id: f"n{number}" for number, node in enumerate(graph.nodes, 1)}
    yield "flowchart LR"
    for node in graph.nodes:
        if edges[node.id] or node.id == graph.around:
            yield f"    {ids[node.id]}" + _SHAPES.get(node.kind, '["{}"]').format(_label(node))
            if node.state != "live" or node.id == graph.around:
                yield f"    style {ids[node.id]} {'stroke-width:3px' if node.state == 'live' else 'stroke-dasharray:4'}"
    for edge in graph.edges:
        arrow = {"link": "-->", "entity": "-.-"}.get(edge.kind, f"==>|{_VERBS[edge.kind][0]}|")
        yield f"    {ids[edge.source]} {arrow} {ids[edge.target]}"


def _label(node: "Node") -> str:
    mark = f"({_MARKS[node.state]}) " if node.state in _MARKS else ""
    more = f" (and {node.more:,} more, not shown)" if node.more else ""
    return mark + re.sub(_UNSAFE, lambda sign: f"#{ord(sign[0])};", output.clean(show.line(node.label, 70))) + more
