import pytest

from tests.helpers import git, write


def marks_of(memory, store, author):
    write(store / "memory" / "preference" / "tabs.md", f"---\nauthor: {author}\n---\nIndent with tabs.\n")
    return memory.recall("indent tabs").hits[0].marks


@pytest.mark.parametrize(
    "line", ["# name = Colleague", "[github]\n\tusername = Colleague", "[pair]\n\tname = Colleague"]
)
def test_only_gits_user_name_makes_a_preference_the_persons_own(memory, store, home, line):
    with open(home.parent / ".gitconfig", "a") as settings:
        settings.write(f"{line}\n")
    assert marks_of(memory, store, "Colleague") == ("Colleague's preference",)


def test_both_the_projects_name_and_the_usual_one_are_the_persons(memory, store, project):
    git(project, "config", "user.name", "At Work")
    assert [marks_of(memory, store, author) for author in ("At Work", "Test Person")] == [(), ()]
