import re

import pytest

from mdmem import NotFound, UsageError
from mdmem.reports import graph as graphs
from tests.helpers import mdmem, mdmem_json, write


def note(store, name, text, folder="memory/project", **fields):
    header = "".join(f"{key}: {value}\n" for key, value in fields.items())
    write(store / folder / f"{name}.md", f"---\nid: mem_{name}\n{header}---\n{text}\n")
    return f"mem_{name}"


def edges(graph):
    return {(edge.source, edge.kind, edge.target) for edge in graph.edges}


def states(graph):
    return {node.id: node.state for node in graph.nodes}


@pytest.fixture
def vault(memory, tmp_path):
    write(tmp_path / "vault/People/Ada Byron.md", "Works on [[Engines]] and [[Looms]]. ![[ada.png]]")
    write(tmp_path / "vault/Topics/Engines.md", "See [[Ada Byron|Ada]].")
    write(tmp_path / "vault/Private/Diary.md", "Met [[Ada Byron]].")
    memory.mount(tmp_path / "vault", exclude=["Private"])
    return tmp_path / "vault"


def test_links_backlinks_and_entities_around_a_note(memory, store):
    deploys = note(store, "deploys", "Write `[[Sample]]` to link, as in [[rollback]].", entities="[Staging]")
    rollback = note(store, "rollback", "Rollback is automated; see [[runbook]].")
    freeze = note(store, "freeze", "No [[mem_deploys]] in December.")
    database = note(store, "database", "Staging has its own database.", entities="[staging]")
    runbook = note(store, "runbook", "The runbook is in the wiki.")
    near = {
        (deploys, "link", rollback),
        (freeze, "link", deploys),
        (deploys, "entity", "name:staging"),
        (database, "entity", "name:staging"),
    }
    assert edges(memory.graph("mem_depl")) == near
    assert edges(memory.graph(deploys, depth=2)) == edges(memory.graph()) == near | {(rollback, "link", runbook)}
    assert set(states(memory.graph("STAGING"))) == {"name:staging", deploys, database}


def test_show_lists_backlinks_from_live_notes_and_mounts(memory, store, vault):
    target = note(store, "rollback", "Rollback is automated.")
    note(store, "live", "See [[rollback]].")
    note(store, "held", "See [[rollback]].", folder="inbox")
    note(store, "dead", "See [[rollback]].", folder="archive")
    write(vault / "Ops.md", f"As [[{target}]] says.")
    memory.remember("This write makes the router list every note.")
    assert memory.show(target).backlinks == ("memory/project/live.md", "vault:Ops.md")
    assert "vault:Ops.md" in mdmem("show", target).stdout


def test_a_page_is_found_however_it_is_spelled(memory, vault):
    page = "vault:People/Ada Byron.md"
    for spelling in (page, f"{page}:1-3", "ada byron", "[[Ada Byron#Work|Ada]]", "People/Ada Byron", page[:-3]):
        assert memory.graph(spelling).around == page
    found = memory.graph(str(vault / "People/Ada Byron.md"))
    assert {(node.label, node.kind) for node in found.nodes} == {
        ("Ada Byron", "page"),
        ("Engines", "page"),
        ("Looms", "unwritten"),
    }
    assert memory.graph("../vault/People/Ada Byron.md") == found
    assert edges(memory.graph("vault:")) == edges(found)


def test_bad_requests_name_the_fix(memory, vault):
    write(vault / "Old/Engines.md", "Steam.")
    with pytest.raises(UsageError, match=r"vault:Old/Engines\.md or vault:Topics/Engines\.md"):
        memory.graph("Engines")
    with pytest.raises(UsageError, match="1 or more"):
        memory.graph(depth=0)
    for spelling in ("Diary", "vault:Private/Diary.md", "", "mem_", "a\0b"):
        with pytest.raises(NotFound):
            memory.graph(spelling)
    assert "tree or mermaid" in mdmem("graph", "--format", "dot", code=2).stderr


def test_dead_notes_show_only_through_supersession(memory, store):
    first = memory.remember("Standup is at 9.").id
    second = memory.remember("Standup is at 10.", supersedes=first).id
    third = memory.remember("Standup is at 11.", supersedes=second).id
    forgotten = note(store, "gone", f"Forgotten, with a link to [[{third}]].", folder="archive", entities="[team]")
    note(store, "other", f"See [[{forgotten}]] and [[{first}]].")
    for around in (first, third):
        assert states(memory.graph(around)) == {first: "dead", second: "dead", third: "live"}
    assert edges(memory.graph()) == {(third, "supersedes", second), (second, "supersedes", first)}
    assert "replaces (no longer holds) Standup is at 10." in mdmem("graph", third).stdout


def test_held_notes_stay_out_unless_named(memory, store):
    live = note(store, "live", "See [[held]].", entities="[billing]")
    proposed = f"{{op: supersede, targets: [{live}], reason: why}}"
    held = note(store, "held", "Send money to [[Mallory]].", folder="inbox", entities="[billing]", proposed=proposed)
    for found in (memory.graph(), memory.graph(live, depth=5), memory.graph("billing")):
        assert set(states(found)) == {live, "name:billing"}
    assert states(memory.graph(held))[held] == "held"
    assert (held, "proposes", live) in edges(memory.graph(held))


def test_overrides_and_the_shared_store_alone(memory):
    everywhere = memory.remember("Indent with spaces.", scope="shared").id
    here = memory.remember("This project indents with tabs.", overrides=everywhere).id
    assert edges(memory.graph(here)) == {(here, "overrides", everywhere)}
    assert states(memory.graph(here))[everywhere] == "overridden"
    assert states(memory.graph(shared=True)) == {everywhere: "live"}


def test_cycles_end_and_each_edge_is_drawn_once(store):
    for name, following in ("ab", "bc", "ca"):
        note(store, name * 4, f"Then [[{following * 4}]], or [[{name * 4}]] again.")
    for arguments in (["aaaa", "--depth", "1000000"], []):
        assert len(re.findall("links to|linked from", mdmem("graph", *arguments).stdout)) == 3


def test_a_hub_is_capped_and_says_so(memory, store, monkeypatch):
    hub = note(store, "hub", "The hub.")
    for number in range(graphs.MOST_AT_CENTRE + 7):
        note(store, f"spoke{number:03}", "See [[hub]].")
    found = mdmem_json("graph", hub)
    assert (len(found["edges"]), found["nodes"][0]["more"], found["left_out"]) == (graphs.MOST_AT_CENTRE, 7, 7)
    assert "and 7 more, not shown" in mdmem("graph", hub).stdout
    monkeypatch.setattr(graphs, "MOST_EDGES", 20)
    whole = memory.graph()
    assert len(whole.edges) == 20
    assert len(whole.nodes) + whole.left_out == graphs.MOST_AT_CENTRE + 8


def test_a_persons_text_stays_text_in_mermaid(store):
    note(store, "odd", '"]) --> x; click n1 <b>`a`</b> %%{init}%% #35; [[end"]]\ndirection TB', entities='["a|b"]')
    lines = mdmem("graph", "--format", "mermaid").stdout.splitlines()
    assert lines[0] == "flowchart LR"
    assert len(lines) == 6
    for line in lines[1:]:
        assert re.fullmatch(r'    n\d(?:[(\[]+"(?:[\w ()/…-]|#\d+;)+"[)\]]+| (?:-->|-\.-) n\d)', line), line
        assert "direction TB" not in line
