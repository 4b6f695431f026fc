"""All that a person can see on a page is found, and nothing else."""

import pytest

from tests.helpers import recalled, write

TABLE = "| Firm | Seats |\n|---|---|\n" + "".join(f"| firm{n} | {n} |\n" for n in range(200)) + "| Quill | 7 |\n"


@pytest.fixture
def vault(memory, tmp_path):
    write(tmp_path / "vault/Other.md", "Socks are in the drawer.\n")
    memory.mount(tmp_path / "vault")
    return tmp_path / "vault"


@pytest.mark.parametrize(
    ("page", "query", "shown"),
    [
        ("# Trip\n\n## Zanzibar\n\n## Notes\n\nNone yet.\n", "zanzibar", "Zanzibar"),
        ("---\nemployer:\n  name: Tarn Mills\n---\nMet once.\n", "tarn mills", "Tarn Mills"),
        ("Will runs the shop.\n", "Will", "Will runs"),
        ("Meet at the Br&uuml;cke.\n", "Brücke", "Meet"),
        ("It was un**believ**able.\n", "unbelievable", "It was"),
        (TABLE, "quill", "| Firm | Seats |"),
    ],
)
def test_what_can_be_seen_is_found(memory, vault, page, query, shown):
    write(vault / "Page.md", page)
    assert shown in recalled(memory, query)


@pytest.mark.parametrize("unseen", ["%%\nwalnut\n%%", "<!-- walnut -->", "![](data:image/png;base64,walnut0AAAA)"])
def test_what_cannot_be_seen_is_not_sent(memory, vault, unseen):
    write(vault / "Page.md", f"The plan is drawn here.\n{unseen}\n")
    assert "walnut" not in recalled(memory, "what is in Page.md?")
    assert "drawn" in recalled(memory, "plan drawn") and "walnut" not in recalled(memory, "plan drawn walnut")


def test_a_table_of_contents_is_not_the_answer(memory, vault):
    page = "- [Retry limits](#retry-limits)\n- [Other](#other)\n\n## Retry limits\n\nA job is tried five times.\n"
    write(vault / "Page.md", page)
    assert "five times" in memory.recall("retry limits").hits[0].text


def test_one_line_of_a_long_page_is_not_lost_among_short_pages(memory, vault):
    for number in range(120):
        write(vault / f"{number}.md", f"About the {('socket', 'timeout')[number % 2]}.\n")
    filler = "".join(f"Paragraph {number} tells of other matters at some length.\n\n" for number in range(200))
    write(vault / "Long.md", f"{filler}The socket timeout is nine seconds.\n\n{filler}")
    assert "nine seconds" in memory.recall("socket timeout").hits[0].text


def test_mount_names_the_links_that_it_does_not_follow(memory, vault, tmp_path, notices):
    write(tmp_path / "elsewhere/Garden.md", "The gazebo is green.\n")
    (vault / "Family").symlink_to(tmp_path / "elsewhere")
    write(vault / "style.mdc", "Indent with three spaces.\n")
    memory.mount(vault)
    assert any("not searched: Family." in notice for notice in notices)
    assert "three spaces" in recalled(memory, "indent")
