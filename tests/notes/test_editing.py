"""Single notes: remember, list, show, edit, forget and review, and the router that lists them."""

import re
from pathlib import Path

import pytest

from mdmem import Memory, NotFound, Refused, UsageError
from tests.helpers import add, assert_sound, converse, git, make_repository, plan, recalled, texts, write


class TestRemember:
    def test_a_fact_is_a_committed_markdown_file(self, memory, store):
        made = memory.remember("Money is stored in cents.", type="decision", tags=["billing"])
        assert Path(made.path) == store / f"memory/decision/money-is-stored-in-cents-{made.id[4:10]}.md"
        assert Path(made.path).read_text().endswith("---\nMoney is stored in cents.\n")
        (note,) = memory.list()
        assert (note.source, note.confidence, note.author, note.tags) == ("manual", "high", "Test Person", ("billing",))
        assert_sound(store)

    def test_a_similar_fact_is_named_and_never_overwritten(self, memory):
        first = memory.remember("Kiln log for today, the big gas kiln: fired at 09:00")
        second = memory.remember("Kiln log for today, the big gas kiln: glaze ordered")
        assert second.similar == (first.id,)
        assert len(memory.list()) == 2

    def test_a_duplicate_makes_no_commit(self, memory):
        first, history = memory.remember("Lint before pushing."), memory.log()
        again = memory.remember("lint  before pushing")
        assert (again.status, again.id, again.path, memory.log()) == ("duplicate", first.id, first.path, history)

    def test_a_duplicate_says_that_its_options_were_not_applied(self, memory, notices):
        first = memory.remember("Lint before pushing.")
        memory.remember("Lint before pushing.", pin=True)
        assert f"mdmem edit {first.id}" in notices[-1]

    def test_a_superseded_fact_is_only_history(self, memory, store):
        old = memory.remember("We host on Fly")
        new = memory.remember("We left Fly and host on a VPS", supersedes=old.id)
        assert "VPS" in recalled(memory, "hosting")
        assert "We host on Fly" not in recalled(memory, "hosting") + (store / "MEMORY.md").read_text()
        assert [file.name for file in (store / "memory").rglob("*.md")] == [Path(new.path).name]
        assert texts(memory.show(new.id).replaces) == ["We host on Fly"]
        assert re.match(r"\d{4}-\d\d-\d\d superseded", memory.show(old.id).retired)

    def test_another_project_sees_only_what_is_shared(self, memory, tmp_path):
        memory.remember("This repo uses tabs")
        memory.remember("Write British English", scope="shared")
        with Memory.open(make_repository(tmp_path / "blog")) as blog:
            blog.init()
            assert texts(blog.list()) == ["Write British English"]
            assert "tabs" not in blog.context("tabs?").text + recalled(blog, "tabs")

    def test_colons_and_tags_in_a_string_survive(self, memory, store):
        note = memory.show(memory.remember("Plan: phase #2", tags='["#ops","db"]').id)
        assert (note.text, note.tags) == ("Plan: phase #2", ("ops", "db"))
        write(store / "memory/plan.md", "---\ntitle: Plan: phase #2\n---\nOrder the walnut shelves.\n")
        assert "walnut" in recalled(memory, "walnut")

    def test_an_expiry_that_has_passed_is_refused(self, memory):
        with pytest.raises(Refused, match="passed"):
            memory.remember("The office is shut.", expires="2020-01-01")
        assert memory.show(memory.remember("The office is shut.", expires="2099-01-01").id).durability == "temporary"

    @pytest.mark.parametrize(
        ("text", "options", "error"),
        [
            (" \n", {}, Refused),
            ("word " * 2000, {}, Refused),
            ("A fact", {"expires": "soon"}, Refused),
            ("A fact", {"type": "gossip"}, UsageError),
            ("A fact", {"scope": "global"}, UsageError),
            ("A fact", {"supersedes": "mem_nothing"}, NotFound),
            ("A fact", {"overrides": "mem_nothing"}, NotFound),
        ],
        ids=range(7),
    )
    def test_bad_input_changes_nothing(self, memory, text, options, error):
        history = memory.log()
        with pytest.raises(error):
            memory.remember(text, **options)
        assert memory.log() == history


class TestListAndShow:
    def test_list_filters(self, memory):
        memory.remember("Use cents.", type="decision", tags=["billing"])
        memory.remember("Be brief.", scope="shared")
        assert texts(memory.list(type="decision")) == texts(memory.list(tags=["billing"])) == ["Use cents."]
        assert texts(memory.list(scope="shared")) == ["Be brief."]

    def test_any_unique_start_of_an_id_names_a_note(self, memory, store):
        for id in ("abc1", "abc2"):
            write(store / f"memory/{id}.md", f"---\nid: mem_{id}ff\n---\nFact {id}\n")
        assert memory.show("abc1").text == memory.show("mem_abc1").text == "Fact abc1"
        with pytest.raises(UsageError):
            memory.show("abc")
        with pytest.raises(NotFound):
            memory.show("abd")

    def test_show_names_the_commit_that_first_recorded_it(self, memory, store):
        id, commit = memory.remember("Use cents.").id, git(store, "rev-parse", "HEAD")
        memory.edit(id, "Use whole cents.")
        assert memory.show(id).commit == commit


class TestEditAndForget:
    HEADER = "\ufeff---\r\n# mine\r\nid: mem_abc123\r\nzip: 01234\r\ncountry: NO\r\n"

    def test_an_edit_changes_only_the_words(self, memory, store):
        file = write(store / "memory/office.md", f"{self.HEADER}---\r\nOne.\r\n")
        memory.edit("abc123", "One.\nTwo.")
        assert file.read_bytes().decode() == f"{self.HEADER}---\r\nOne.\r\nTwo.\r\n"
        assert_sound(store)

    def test_forgetting_adds_only_our_own_field(self, memory, store):
        write(store / "memory/office.md", f"{self.HEADER}---\r\nThe office has a walnut door.\r\n")
        memory.forget("abc123")
        archived = (store / "archive/office.md").read_bytes().decode()
        assert re.sub(r"retired: .*\r\n", "", archived) == f"{self.HEADER}---\r\nThe office has a walnut door.\r\n"
        assert recalled(memory, "walnut") == ""
        with pytest.raises(Refused, match="already"):
            memory.forget("abc123")

    def test_a_bare_file_is_a_note_that_keeps_its_id(self, memory, store):
        write(store / "memory/key.md", "The spare key is next door.\n")
        (note,) = memory.list()
        memory.forget(note.id)
        assert [archived.id for archived in memory.list(archived=True)] == [note.id]

    def test_an_edit_that_empties_the_note_or_comes_too_late_is_refused(self, memory):
        made = memory.remember("Use cents.")
        with pytest.raises(Refused, match="empty"):
            memory.edit(made.id, " ")

        def slow_editor(content):
            write(made.path, content.replace("cents", "pence"))
            return content.replace("cents", "euros")

        with pytest.raises(Refused, match="while you were editing"):
            memory.edit(made.id, editor=slow_editor)
        assert texts(memory.list()) == ["Use pence."]

    def test_only_a_person_changes_a_locked_note(self, memory, project, store):
        write(store / "memory/spelling.md", "---\nid: mem_abc123\nlocked: true\n---\nWrite British English.\n")
        with Memory.open(project, agent="helper") as agent, pytest.raises(Refused, match="locked"):
            agent.forget("abc123")
        memory.forget("abc123")
        assert memory.list() == []


class TestReview:
    def test_a_held_note_is_recalled_only_once_accepted(self, memory, store):
        held = memory.remember("The vendor ships walnut.", untrusted=True)
        assert (held.status, recalled(memory, "walnut")) == ("held", "")
        memory.accept(held.id)
        assert "walnut" in recalled(memory, "walnut")
        assert memory.review() == []
        assert_sound(store)

    def test_a_held_successor_retires_nothing_until_accepted(self, memory):
        old = memory.remember("Standup is at 9.")
        wrong, right = (memory.remember(f"Standup is at {at}.", supersedes=old.id, untrusted=True) for at in (4, 10))
        memory.reject(wrong.id)
        assert texts(memory.list()) == ["Standup is at 9."]
        memory.accept(right.id, "Standup is at 10 sharp.")
        assert texts(memory.list()) == ["Standup is at 10 sharp."]

    def test_accepting_a_held_forget(self, memory, store):
        old = memory.remember("Standup is at 9.")
        converse(store, "hello", "Forget the standup.")
        memory.consolidate(plan=plan(add("", "Forget the standup.", op="forget", target=old.id)))
        memory.accept(memory.review()[0].id)
        assert memory.list() == memory.review() == []

    def test_only_a_person_reviews_and_only_what_is_held(self, memory, project):
        held, live = memory.remember("Held.", untrusted=True), memory.remember("Live.")
        with Memory.open(project, agent="helper") as agent, pytest.raises(Refused):
            agent.accept(held.id)
        with pytest.raises(NotFound):
            memory.reject(live.id)


class TestRouter:
    @pytest.mark.parametrize("marker", ["<!-- mdmem:start -->", "<!-- mdmem:end -->"], ids=["above", "inside"])
    @pytest.mark.parametrize("typed", ["- Spare key is with the neighbour", "- [Keys](context/keys.md)"])
    def test_a_line_typed_by_hand_is_kept(self, memory, store, marker, typed):
        router = store / "MEMORY.md"
        write(router, router.read_text().replace(marker, f"{typed}\n{marker}"))
        memory.remember("Use cents.")
        memory.remember("Be brief.")
        assert router.read_text().count(typed) == 1
        assert_sound(store)

    def test_past_200_lines_maps_list_the_rest(self, memory, store):
        for number in range(300):
            header = f"created: {1700 + number}-01-01\npinned: {number == 0}"
            write(store / f"memory/{number}.md", f"---\n{header}\n---\nShelf {number} holds glaze.\n")
        memory.remember("Release freeze starts Friday")
        router = (store / "MEMORY.md").read_text()
        assert len(router.splitlines()) <= 200
        assert all(kept in router for kept in ("Release freeze", "Shelf 0 ", "Shelf 299 "))
        maps = [store / link for link in re.findall(r"\((maps/.*?)\)", router)]
        listed = {(file.parent / link).resolve() for file in maps for link in re.findall(r"\((.*)\)", file.read_text())}
        assert listed == set((store / "memory").rglob("*.md"))

        for number in range(200):
            (store / f"memory/{number}.md").unlink()
        memory.remember("The shelves were cleared")
        assert not any(file.exists() for file in maps)
        assert_sound(store)

    def test_the_persons_own_lines_count_towards_the_200(self, memory, store):
        write(store / "MEMORY.md", "- A line of my own\n" * 60)
        for number in range(170):
            write(store / f"memory/{number}.md", f"Shelf {number} holds glaze.\n")
        memory.remember("Release freeze starts Friday")
        lines = (store / "MEMORY.md").read_text().splitlines()
        assert len(lines) <= 200
        assert any("Release freeze" in line for line in lines)


@pytest.mark.parametrize(("tag", "found"), [("ops", 2), ("#Ops/deploy", 1), ("op", 0), ("deploy", 0)])
def test_list_and_recall_agree_on_nested_and_inline_tags(memory, tag, found):
    memory.remember("Deploys need a ticket.", tags=["ops/deploy"])
    memory.remember("Restarts need a ticket. #ops")
    memory.remember("Holidays need a ticket.")
    listed = {note.id for note in memory.list(tags=[tag])}
    assert len(listed) == found
    assert listed == {hit.id for hit in memory.recall("need a ticket", gate=False, tags=[tag]).hits}
