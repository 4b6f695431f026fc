"""`forget --purge` erases a note's words everywhere, and nothing else."""

import json
import os
import shutil

import pytest

from mdmem import Memory
from mdmem.errors import Refused
from mdmem.formats import transcripts
from mdmem.sync import erase
from tests.helpers import SESSION, add, assert_sound, converse, git, make_repository, mdmem, plan, texts, write
from tests.machines import Machine, bare
from tests.traces import traces

FACT = "Quillon's salary is 91,000 pounds."
KILN = "The kiln fires at nine."


@pytest.fixture
def learned(memory, store, home):
    """The id of a note that came from a conversation, and has left its words wherever they can go."""
    memory.remember("Glaze comes from Leeds.")
    converse(store, f"{KILN} {FACT}", "Noted: Quillon earns 91,000 pounds.", ("See this.", f"payroll: {FACT}"), "Seen.")
    summary = {"done": ["Recorded the salary of Quillon", "Fixed when the kiln fires"], "next": "Pay Quillon's salary"}
    done = memory.consolidate(plan=plan(add(FACT), add(KILN), summary=summary, through=2))
    assert [op.status for op in done.ops] == ["applied", "applied"]
    write(home / "state" / "history", f"\n# 2026-07-02\n+{FACT}\n\n# 2026-07-02\n+{KILN}\n")
    assert memory.recall("Quillon").hits
    memory.show(done.ops[0].id)
    return done.ops[0].id


@pytest.mark.parametrize("history", ["loose", "packed", "committed transcripts", "no git program"])
def test_the_words_go_from_everywhere_and_the_rest_stays(memory, store, home, learned, monkeypatch, history):
    if history == "committed transcripts":
        write(store / "mdmem.yaml", "format: 1\ncommit_transcripts: true\n")
        memory.remember("Clay is ordered monthly.")
    if history in ("packed", "no git program"):
        git(store, "gc", "-q")
    before = " ".join(traces("Quillon", store, home))
    assert all(place in before for place in ("memory", "transcripts", "sessions", "cache", "backups", "an object"))
    others, commits = [text for text in texts(memory.list()) if text != FACT], len(memory.log())
    with monkeypatch.context() as patched:
        if history == "no git program":
            patched.setenv("PATH", "")
        memory.forget(learned, purge=True)
    assert traces("Quillon", store, home) + traces("91,000", store, home) == []
    assert (texts(memory.list()), len(memory.log())) == (others, commits + 2)  # a record in each store
    turns = transcripts.parse(SESSION, (store / "transcripts" / f"{SESSION}.md").read_text()).turns
    assert [turn.text for turn in turns] == [f"[purged] {KILN}", "[purged]", "See this.", "Seen."]
    assert turns[2].attachments[0].text == "[purged]"
    assert "Fixed when the kiln fires" in (store / "sessions" / f"{SESSION}.md").read_text()
    assert KILN in (home / "state" / "history").read_text()
    assert "**shop** (2026-07-02): [purged]" in (home / "shared" / "working-memory.md").read_text()
    assert_sound(store, home / "shared")
    assert not [check for check in memory.doctor() if check.status == "error"]


def test_the_backup_brings_back_all_but_the_words(memory, project, store, learned):
    mdmem("forget", "--purge", learned)
    git(project, "clean", "-ffdxq")
    with Memory.open(project) as reopened:
        reopened.init()
        assert texts(reopened.list()) == ["Glaze comes from Leeds.", KILN]
    assert traces("Quillon", store) == []


@pytest.mark.parametrize(
    ("fact", "word"),
    [
        ('Zebulon\'s door code: [4471] <left> "side" #2', "zebulon"),
        ("Zebulon " + "keeps a long and winding account of it, " * 12 + "to the end.", "zebulon"),
        ("# Health\n\n- Zebulon has asthma\n- inhaler\n\nHe sees Dr Xu.", "zebulon"),
        ("Зарплата Ивана девяносто тысяч", "девяносто"),
        ("田中さんの給料は九百万円です", "九百万"),
        ("xq7-Lm2", "xq7"),
    ],
    ids=["punctuation", "long", "lines", "russian", "japanese", "one word"],
)
def test_any_shape_of_note(memory, store, home, fact, word):
    write(store / "context" / "club.md", "# Health\n\nAn inhaler is in the cupboard.\n")
    id, ledger = memory.remember(fact).id, home / "state" / "ledger" / "2026-07.jsonl"
    converse(store, fact, "Noted.")
    write(ledger, json.dumps({"words": f"First\n{fact}"}) + '\n{"words": "glaze"}\n')
    memory.forget(id)
    memory.undo()
    memory.forget(id, purge=True)
    assert traces(word, store, home) == []
    assert ledger.read_text() == '{"words": "glaze"}\n'
    assert (store / "context" / "club.md").read_text() == "# Health\n\nAn inhaler is in the cupboard.\n"


def test_earlier_wordings_and_names_go_too(memory, store, home):
    first = write(store / "memory" / "about zebulon (pay).md", "---\nid: mem_aaaa000001\n---\nZebulon earns 80,000.\n")
    memory.remember(KILN)
    first.rename(store / "memory" / "pay.md")
    memory.edit("aaaa", FACT)
    memory.remember("Pay is confidential.", supersedes="aaaa")
    memory.forget("aaaa", purge=True)
    assert traces("Zebulon", store, home) + traces("Quillon", store, home) == []
    assert texts(memory.list()) == ["Pay is confidential.", KILN]


def test_another_notes_quote_loses_the_words_and_keeps_its_header(memory, store, home):
    said = "Pay: Quillon's salary is 91,000 pounds and the kiln fires at nine"
    converse(store, said, "Noted.")
    done = memory.consolidate(plan=plan(add(FACT), add(KILN, said)))
    assert "Quillon''s" in git(store, "grep", "quote")
    memory.forget(done.ops[0].id, purge=True)
    assert traces("Quillon", store, home) == []
    assert memory.show(done.ops[1].id).quote == "Pay: purged and the kiln fires at nine"


def test_a_shared_note_goes_from_every_project(memory, store, home, tmp_path):
    with Memory.open(make_repository(tmp_path / "blog")) as blog:
        blog.init()
        converse(tmp_path / "blog" / ".mdmem", FACT, "Noted.")
    with Memory.open() as shop:
        twin = shop.remember(FACT).id
        write(home / "shared" / "memory" / "pay.md", FACT)
        shop.remember("Write British English.", scope="shared")
        assert {commit.scope for commit in shop.forget(twin, purge=True)} == {"project", "shared"}
    assert traces("Quillon", tmp_path) == []


def test_a_note_of_one_common_word_takes_no_page_or_heading_with_it(memory, store):
    converse(store, "Which kiln is hot?", "The left one.")
    page = write(store / "context" / "help.md", "Each user has a shelf.\n")
    before = (store / "transcripts" / f"{SESSION}.md").read_text(), page.read_text()
    memory.forget(memory.remember("user").id, purge=True)
    assert ((store / "transcripts" / f"{SESSION}.md").read_text(), page.read_text()) == before
    assert "Remember: user" not in git(store, "log")


def test_the_person_is_told_of_their_own_pages(memory, store, home, notices):
    page = write(store / "wiki" / "staff.md", f"# Staff\r\n\r\n{FACT} Bo is new.\r\n".encode("utf-16"))
    table = write(store / "context" / "pay.csv", FACT)
    (home / "backups" / "damaged-project-20260702-090000").mkdir()
    memory.forget(memory.remember(FACT).id, purge=True)
    assert page.read_bytes().decode("utf-16") == "# Staff\r\n\r\n[purged]. Bo is new.\r\n"
    assert table.read_text() == FACT
    assert all(name in " ".join(notices) for name in ("staff.md had", "pay.csv has", "damaged-project"))


def test_a_purge_that_was_cut_short_is_finished_by_another(memory, store, home, learned, monkeypatch):
    with monkeypatch.context() as patched:
        real = erase._erase_in_history

        def erase_then_interrupt(workspace, git, *rest):
            real(workspace, git, *rest)
            if git.root == store:
                raise KeyboardInterrupt

        patched.setattr(erase, "_erase_in_history", erase_then_interrupt)
        with pytest.raises(KeyboardInterrupt):
            memory.forget(learned, purge=True)
    memory.forget(learned, purge=True)
    assert traces("Quillon", store, home) == []
    assert_sound(store)


def test_its_page_in_the_wiki_goes_unless_the_person_wrote_in_it(memory, store, home):
    id = memory.remember(FACT).id
    page = store / memory.promote(id, "wiki").path
    written = page.read_text()
    write(page, f"{written}\nBo is new.\n")
    with pytest.raises(Refused, match="has other words too"):
        memory.forget(id, purge=True)
    write(page, written)
    memory.forget(id, purge=True)
    assert traces("Quillon", store, home) == []
    assert_sound(store)


def test_a_commits_subject_that_says_it_in_other_words_goes(memory, store, home):
    memory.remember("Bo's salary is 91,000 pounds.")
    id = memory.remember(FACT).id
    memory.handoff(next="Pay Quillon the salary of 91,000 pounds")
    memory.forget(id, purge=True)
    assert traces("Quillon", store, home) == []
    assert "Remember: Bo's salary" in git(store, "log")


@pytest.mark.parametrize("kind", ["line", "retired line", "deleted note"])
def test_what_is_no_note_now_can_be_purged(memory, store, home, kind):
    robot = Memory.open(agent="robot")
    robot.remember(KILN, own=True)
    made = memory.remember(FACT) if kind == "deleted note" else robot.remember(FACT, own=True)
    if kind == "deleted note":
        os.unlink(made.path)
    elif kind == "retired line":
        memory.forget(made.id)
    memory.forget(made.id[:9], purge=True)
    assert traces("Quillon", store, home) == []
    assert (store / "agents" / "robot" / "memory.md").read_text().endswith(f"itself\n\n- {KILN}\n")
    assert_sound(store)


@pytest.mark.parametrize("how", ["moved", "copied"])
def test_what_a_projects_old_place_left_is_erased_or_named(memory, project, home, tmp_path, monkeypatch, how):
    id, notices = memory.remember(FACT).id, []
    memory.recall("Quillon")
    (backup,) = (home / "backups").iterdir()
    monkeypatch.chdir(tmp_path)
    (shutil.move if how == "moved" else shutil.copytree)(project, tmp_path / "boutique")
    moved = Memory.open(tmp_path / "boutique", notify=notices.append)
    shutil.rmtree(project, ignore_errors=True)
    moved.forget(id, purge=True)
    assert any(f"{backup}, the backup of {project}, still has" in notice for notice in notices) == (how == "copied")
    assert [trace for trace in traces("Quillon", tmp_path) if how == "moved" or str(backup) not in trace] == []


class TestRefusals:
    def refused(self, memory, store, id, why):
        before = git(store, "rev-parse", "HEAD"), sorted(traces("Quillon", store))
        with pytest.raises(Refused, match=why) as refusal:
            memory.forget(id, purge=True)
        assert (git(store, "rev-parse", "HEAD"), sorted(traces("Quillon", store))) == before
        return str(refusal.value)

    def test_an_agent_cannot(self, store, learned):
        self.refused(Memory.open(agent="robot"), store, learned, "Only a person")

    def test_while_another_note_has_the_words(self, memory, store, learned):
        other = memory.remember(f"{FACT} It is paid monthly.").id
        self.refused(memory, store, learned, other)

    def test_two_notes_that_have_each_others_words_go_together(self, memory, store, home, learned):
        write(store / "memory" / "pay.md", "Quillon's salary is: 91,000 (pounds)")
        memory.forget(learned, purge=True)
        assert traces("Quillon", store, home) == []

    def test_while_a_branch_has_the_words(self, memory, store, learned):
        git(store, "branch", "experiment")
        self.refused(memory, store, learned, "refs/heads/experiment")

    def test_once_plain_git_has_pushed_them(self, memory, store, learned, tmp_path):
        git(store, "remote", "add", "origin", bare(tmp_path / "remote.git"))
        git(store, "push", "-q", "origin", "main")
        self.refused(memory, store, learned, "were pushed")

    def test_once_they_were_pushed_even_after_a_restore(self, memory, project, store, learned, tmp_path):
        memory.sync(str(bare(tmp_path / "remote.git")))
        assert "mdmem sync --remove" in mdmem("forget", "--purge", learned, code=3).stderr
        git(project, "clean", "-ffdxq")
        with Memory.open(project) as reopened:
            reopened.init()
            self.refused(reopened, store, learned, "were pushed to")


class TestWithOtherMachines:
    @pytest.fixture
    def remote(self, tmp_path):
        return bare(tmp_path / "remote.git")

    @pytest.fixture
    def machines(self, tmp_path, remote):
        machines = Machine(tmp_path / "desk"), Machine(tmp_path / "laptop")
        machines[0].remember(KILN)
        for machine in machines:
            machine.sync(str(remote))
        return machines

    def test_words_that_never_left_are_purged_and_syncing_goes_on(self, machines, tmp_path):
        desk, laptop = machines
        desk.forget(desk.remember(FACT).id, purge=True)
        desk.sync()
        laptop.sync()
        assert (laptop.facts, traces("Quillon", tmp_path)) == ([KILN], [])

    def test_a_machine_that_deleted_the_file_does_not_bring_the_words_back(self, machines, remote, tmp_path):
        desk, laptop = machines
        id = desk.remember(FACT).id
        for machine in machines:
            machine.sync()
        os.unlink(laptop.show(id).path)
        self.purge_on_one_then_the_other(desk, laptop, id, remote, shared=False)
        assert (desk.facts, traces("Quillon", tmp_path)) == ([KILN], [])

    @pytest.mark.parametrize("has_the_note", [True, False])
    def test_nor_does_the_shared_working_memory(self, machines, remote, tmp_path, has_the_note):
        desk, laptop = machines
        id, personal = desk.remember(FACT).id, bare(tmp_path / "personal.git")
        desk.handoff(next=FACT)
        for machine in machines:
            if has_the_note:
                machine.sync()
            machine.sync(remove=True)
            machine.sync(str(personal), shared=True)
        shutil.rmtree(remote)
        self.purge_on_one_then_the_other(desk, laptop, id, personal, shared=True, known=has_the_note)
        assert traces("Quillon", tmp_path) == []

    def purge_on_one_then_the_other(self, desk, laptop, id, remote, shared, known=True):
        desk.sync(remove=True, shared=shared)
        desk.forget(id, purge=True)
        git(remote, "update-ref", "-d", f"refs/heads/{'main' if shared else 'mdmem'}")
        git(remote, "gc", "-q", "--prune=now")
        desk.sync(str(remote), shared=shared)
        with pytest.raises(Refused, match=f"mdmem forget --purge {id}"):
            laptop.sync(str(remote), shared=shared)
        laptop.sync(remove=True, shared=shared)
        laptop.forget(id if known else laptop.remember(FACT).id, purge=True)
        laptop.sync(str(remote), shared=shared)
        desk.sync()

    def test_the_steps_in_the_refusal_work_and_none_can_be_skipped(self, machines, remote, tmp_path):
        desk, laptop = machines
        id = desk.remember(FACT).id
        for machine in (desk, laptop):
            machine.sync()
        laptop.remember("Glaze comes from Leeds.")
        with pytest.raises(Refused, match="were pushed"):
            desk.forget(id, purge=True)
        desk.sync(remove=True)
        desk.forget(id, purge=True)
        with pytest.raises(Refused, match="was purged here"):
            desk.sync(str(remote))
        assert traces("Quillon", tmp_path / "desk") == []

        git(remote, "branch", "-D", "mdmem")
        git(remote, "gc", "-q", "--prune=now")
        with pytest.raises(Refused, match="deleted or rewritten"):
            laptop.sync()
        desk.sync(str(remote))
        with pytest.raises(Refused, match=f"mdmem forget --purge {id}"):
            laptop.sync()
        laptop.sync(remove=True)
        laptop.forget(id, purge=True)
        laptop.sync(str(remote))
        desk.sync()
        assert desk.facts == laptop.facts == ["Glaze comes from Leeds.", KILN]
        assert traces("Quillon", tmp_path) == []
