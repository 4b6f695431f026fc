import pytest

from mdmem.text import wikilinks
from tests.helpers import recalled, write

PATHS = ["a/Overview.md", "b/Overview.md", "b/deep/Overview.md", "ab/Plan.md", "Plan.md", "c/Café.markdown"]


@pytest.mark.parametrize(
    ("target", "origin", "expected"),
    [
        ("b/Overview", "a/Index.md", "b/Overview.md"),
        ("B/overview.md", "", "b/Overview.md"),
        ("deep/Overview", "", "b/deep/Overview.md"),
        ("Overview", "b/Index.md", "b/Overview.md"),
        ("Overview", "b/deep/Index.md", "b/deep/Overview.md"),
        ("Overview", "Index.md", "a/Overview.md"),
        ("Plan", "ab/Index.md", "Plan.md"),
        ("./Plan", "ab/Index.md", "ab/Plan.md"),
        ("../Overview", "b/deep/Index.md", "b/Overview.md"),
        ("/b/Overview", "a/Index.md", "b/Overview.md"),
        ("cafe\u0301", "", "c/Café.markdown"),
        ("/Overview", "a/Index.md", None),
        ("b/Plan", "", None),
        ("elsewhere/Overview", "", None),
    ],
)
def test_a_link_resolves_by_path_then_by_nearness(target, origin, expected):
    assert wikilinks.resolve(target, PATHS, origin) == expected


def test_links_are_found_in_every_form_and_not_in_code():
    text = "[[A]] ![[b/B#Part|shown]] | [[C\\|in a table]] [[#here]] `[[D]]`\n```\n[[E]]\n```\n[[F^block]]"
    assert wikilinks.targets(text) == ("A", "b/B", "C", "F")


@pytest.mark.parametrize(
    "page",
    [
        "The kiln rota is in [[b/Overview]].",
        '---\nkiln rota: "[[b/Overview]]"\n---\n',
        '---\nkiln rota:\n  - "[[b/Overview|there]]"\n---\n',
    ],
)
def test_a_link_with_a_folder_leads_to_that_folder_everywhere(memory, tmp_path, page):
    write(tmp_path / "vault/a/Overview.md", "Apples.")
    write(tmp_path / "vault/b/Overview.md", "Bananas.")
    write(tmp_path / "vault/Index.md", page)
    memory.mount(tmp_path / "vault")
    found, files = recalled(memory, "kiln rota"), memory.files()
    assert ("Bananas" in found, "Apples" in found) == (True, False)
    assert files.open("vault:Index.md").links == {"b/Overview": "vault:b/Overview.md"}
    assert [len(files.open(f"vault:{folder}/Overview.md").backlinks) for folder in "ab"] == [0, 1]
    assert [edge.target for edge in memory.graph("vault:Index.md").edges] == ["vault:b/Overview.md"]
