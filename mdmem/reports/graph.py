"""How notes and pages hang together: wikilinks, entities and supersession."""

from collections import Counter, deque
from dataclasses import dataclass

from mdmem.errors import NotFound, UsageError
from mdmem.recall.pages import Page, Pages
from mdmem.store.workspace import Workspace
from mdmem.text import one_line
from mdmem.text.wikilinks import folded, is_attachment

MOST_EDGES = 250
MOST_AT_CENTRE = 50
MOST_AT_A_HUB = 12
MOST_UNCONNECTED = 100

_LINEAGE = ("supersedes", "overrides", "proposes")


@dataclass(frozen=True)
class Node:
    """`kind` is "note", "page", "conversation", "entity" or "unwritten" (a page that is only linked to).

    `state` is "live", "dead", "overridden" or "held". `more` counts its edges that a cap left out.
    """

    id: str
    label: str
    kind: str
    state: str
    path: str | None
    citation: str | None
    more: int


@dataclass(frozen=True)
class Edge:
    """`kind` is "link", "entity", "supersedes", "overrides" or "proposes" (a held note, to retire its target)."""

    source: str
    target: str
    kind: str


@dataclass(frozen=True)
class Graph:
    """Nodes and edges. `around` is the id of the centre, if there is one. `left_out` counts the nodes cut by a cap."""

    around: str | None
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    left_out: int


def graph(workspace: Workspace, around: str | None, depth: int, shared: bool) -> Graph:
    if depth < 1:
        raise UsageError("The depth is how many steps to follow. Give 1 or more.")
    workspace = workspace.for_store(workspace.shared) if shared else workspace
    pages = Pages(workspace)
    if around is None:
        return _whole(pages, [page for page in pages.all if page.source.store is workspace.nearest])
    if folder := [page for page in pages.all if page.source.prefix and page.source.prefix == around]:
        return _whole(pages, folder)
    page = pages.find(around, workspace.start)
    web = _Web(pages, page)
    centre = web.id_of(page) if page else _name_id(around.strip().strip("[]").removeprefix("name:"))
    if not page and centre not in web.names:
        raise NotFound(f"No note, page or entity is called {around}. `mdmem recall` finds it, and cites its path.")
    return _around(web, centre, depth)


def _name_id(name: str) -> str:
    return f"name:{folded(name)}"


class _Web:
    """Every edge that may be shown. A held note has none unless it is the one `named`."""

    def __init__(self, pages: Pages, named: Page | None) -> None:
        self._pages = pages
        self._copies = Counter(page.id for page in pages.all)
        self.pages = {self.id_of(page): page for page in pages.all}
        self.names: dict[str, tuple[str, str]] = {}  # the label and kind of what is spoken of and has no page
        self.edges: dict[str, dict[Edge, None]] = {}
        for page in pages.all:
            if page.live or page is named:
                self._add_links(page)
                self._add_entities(page)
            if page.was_believed or page is named:
                self._add_lineage(page, named)

    def id_of(self, page: Page) -> str:
        return page.id if page.id and self._copies[page.id] == 1 else page.citation

    def _add(self, page: Page, target: str, kind: str) -> None:
        edge = Edge(self.id_of(page), target, kind)
        for end in (edge.source, edge.target) if edge.source != edge.target else ():
            self.edges.setdefault(end, {})[edge] = None

    def _add_links(self, page: Page) -> None:
        for link in page.file.links:
            target = self._pages.target(link, page)
            if target and target.live:
                self._add(page, self.id_of(target), "link")
            elif not target and not is_attachment(link) and page.file.kind != "summary":
                id = _name_id(name := link.removesuffix(".md"))
                self.names.setdefault(id, (name, "unwritten"))
                self._add(page, id, "link")

    def _add_entities(self, page: Page) -> None:
        for entity in page.entities:
            target = self._pages.target(entity, page)
            if target and target.live:
                self._add(page, self.id_of(target), "entity")
            else:
                self.names[_name_id(entity)] = entity, "entity"
                self._add(page, _name_id(entity), "entity")

    def _add_lineage(self, page: Page, named: Page | None) -> None:
        note = page.file.note or {}
        wanted = {kind: note.get(kind, ()) for kind in ("supersedes", "overrides")}
        if page.state == "held":
            wanted = {"proposes": (*wanted["supersedes"], *note.get("proposed", ((), ()))[1])}
        for kind, ids in wanted.items():
            for target in (other for id in ids for other in self._pages.with_id(id)):
                in_reach = kind != "supersedes" or target.source is page.source
                if in_reach and (target.was_believed or target is named):
                    self._add(page, self.id_of(target), kind)

    def node(self, id: str, more: int) -> Node:
        if page := self.pages.get(id):
            kind = {"note": "note", "summary": "conversation", "transcript": "conversation"}.get(page.file.kind, "page")
            return Node(id, page.label, kind, page.state, page.path, page.citation, more)
        label, kind = self.names[id]
        return Node(id, one_line(label, 100), kind, "live", None, None, more)


class _Selection:
    """The part of the web that is shown, within the caps."""

    def __init__(self, web: _Web) -> None:
        self._web = web
        self.nodes: dict[str, None] = {}
        self._edges: dict[Edge, None] = {}
        self._opened: set[str] = set()

    @property
    def is_full(self) -> bool:
        return len(self._edges) >= MOST_EDGES

    def take(self, id: str, edges: list[Edge]) -> list[str]:
        """Shows a node and as many of these edges as the cap allows. Returns the nodes that they add."""
        self.nodes[id] = None
        edges = [edge for edge in edges if edge not in self._edges][: MOST_EDGES - len(self._edges)]
        self._edges |= dict.fromkeys(edges)
        fresh = {end: None for edge in edges if (end := _other(edge, id)) not in self.nodes}
        self.nodes |= fresh
        return list(fresh)

    def open(self, id: str, most: int) -> list[str]:
        """Shows up to `most` edges of a node: lineage first, notes before pages, newest first. Returns new nodes."""

        def worth(edge: Edge) -> tuple[bool, bool, bool, str]:
            page = self._web.pages.get(_other(edge, id))
            return edge.kind in _LINEAGE, edge.source == id, bool(page and page.id), page.file.date if page else ""

        self._opened.add(id)
        edges = [edge for edge in self._web.edges.get(id, ()) if edge not in self._edges]
        return self.take(id, sorted(edges, key=worth, reverse=True)[:most])

    def graph(self, around: str | None, wanted: set[str]) -> Graph:
        cut = {id: [edge for edge in self._web.edges.get(id, ()) if edge not in self._edges] for id in self._opened}
        wanted = wanted | {_other(edge, id) for id, edges in cut.items() for edge in edges}
        nodes = tuple(self._web.node(id, len(cut.get(id, ()))) for id in self.nodes)
        return Graph(around, nodes, tuple(self._edges), len(wanted - self.nodes.keys()))


def _other(edge: Edge, id: str) -> str:
    return edge.target if edge.source == id else edge.source


def _around(web: _Web, centre: str, depth: int) -> Graph:
    """Returns the graph near `centre`, with its lineage to both ends. A name with no page shows who else has it."""
    shown = _Selection(web)
    lineage = [centre]
    for id in lineage:
        edges = [edge for edge in web.edges.get(id, ()) if edge.kind in _LINEAGE]
        lineage += shown.take(id, edges[:MOST_AT_A_HUB])
    queue = deque((id, int(id != centre)) for id in lineage)
    while queue:
        id, steps = queue.popleft()
        if steps < depth or (steps == depth and id in web.names):
            fresh = shown.open(id, MOST_AT_CENTRE if id == centre else MOST_AT_A_HUB)
            queue += ((other, steps + 1) for other in fresh)
    return shown.graph(centre, set())


def _whole(pages: Pages, members: list[Page]) -> Graph:
    """Returns the graph of all `members`, the best connected first."""
    web = _Web(pages, None)
    shown = _Selection(web)
    own = dict.fromkeys(web.id_of(page) for page in members if page.live)
    own |= dict.fromkeys(web.id_of(page) for page in members if page.was_believed and web.id_of(page) in web.edges)
    names = {end for id in own for edge in web.edges.get(id, ()) if (end := _other(edge, id)) in web.names}
    connected = sorted((own.keys() & web.edges.keys()) | names, key=lambda id: (-len(web.edges[id]), id))
    for id in connected:
        if not shown.is_full:
            shown.open(id, MOST_AT_A_HUB)
    alone = [id for id in own if id not in web.edges and web.pages[id].id]
    shown.nodes |= dict.fromkeys(alone[:MOST_UNCONNECTED])
    return shown.graph(None, {*connected, *alone})
