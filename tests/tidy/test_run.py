import json
import os
import subprocess
from datetime import date, timedelta

import pytest

from mdmem import Memory, Refused
from tests.helpers import assert_sound, git, make_repository, mdmem, mdmem_json, recalled, says, texts, write


def day(back):
    return (date.today() - timedelta(back)).isoformat()


def note(store, name, words, back=30, **fields):
    header = "".join(
        f"{key}: {value}\n" for key, value in ({"id": f"mem_{name}", "created": day(back)} | fields).items()
    )
    return write(store / f"memory/{name}.md", f"---\n{header}---\n{words}\n")


def found(memory, **options):
    return sorted((finding.kind, finding.status) for finding in memory.tidy(**options).findings)


def commit(project, back):
    git(project, "add", "-A")
    when = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"{day(back)}T12:00:00")
    subprocess.run(["git", "-C", project, "commit", "-qm", "Work"], env=os.environ | when, check=True)


def test_a_sound_memory_has_no_findings(memory):
    for words in ("API port is 8080", "Admin port is 8081", "Lint before pushing"):
        memory.remember(words)
    before = memory.log()
    assert memory.tidy(apply=True).findings == () and memory.log() == before
    assert "Nothing needs" in mdmem("tidy").stderr


def test_each_kind_has_its_reason_and_command_and_apply_does_only_what_is_safe(memory, store):
    note(store, "aaaa", "Lint before pushing.")
    note(store, "bbbb", "lint before pushing", 20)
    note(store, "cccc", "Standup is at 9")
    note(store, "dddd", "Standup moved to 10", 5)
    note(store, "eeee", "The office is shut this week", expires=day(3))
    note(store, "ffff", "Write `[[Sample]]` to link, as in [[Roadmap]] or [[bbbb]] or ![[photo.png]].")
    write(store / "working-memory.md", "".join(f"- Piece of work {n}, and its next action\n" for n in range(200)))
    write(store / "context/kiln.md", "Cone ten\n")
    same, other = (store / f"context/kiln.sync-conflict-20260301-10150{n}-ABCDEF7.md" for n in (1, 2))
    write(same, "Cone ten\r\n")
    write(other, "Cone nine\n")
    findings = mdmem_json("tidy")["findings"]
    assert all(finding["reason"] and finding["command"] for finding in findings)
    assert [finding["reason"] for finding in findings if finding["kind"] == "link"] == ["[[Roadmap]] leads nowhere."]
    assert "Standup is at 9" in mdmem("tidy").stdout
    assert found(memory, apply=True) == [
        *(("budget", "found"), ("contradiction", "held"), ("copy", "applied"), ("copy", "found")),
        *(("duplicate", "applied"), ("expired", "applied"), ("link", "found")),
    ]
    assert other.exists() and not same.exists() and (store / "archive/eeee.md").exists()
    assert {note.id for note in memory.list()} == {"mem_bbbb", "mem_cccc", "mem_dddd", "mem_ffff"}
    assert memory.tidy(apply=True).commits == () and len(memory.review()) == 1
    memory.undo()
    assert same.exists() and len(memory.list()) == 5 and not memory.review()
    assert_sound(store)


def test_a_markdown_link_to_a_missing_file_is_broken(memory, store):
    write(store / "context/My guide.md", "Guide\n")
    words = "See [a](../context/My%20guide.md), [b](README.md#top), [c](https://example.invalid/c.md), [d](gone.md)."
    note(store, "aaaa", words)
    assert [finding.reason for finding in memory.tidy().findings] == ["The link to gone.md leads nowhere."]


def test_what_was_dismissed_does_not_come_back(memory, project, store):
    note(store, "cccc", "Standup is at 9")
    note(store, "dddd", "Standup moved to 10", 5)
    note(store, "ffff", "See [[Roadmap]].")
    link = next(finding for finding in memory.tidy(apply=True).findings if finding.kind == "link")
    with pytest.raises(Refused):
        Memory.open(project, agent="claude").dismiss(link.id)
    mdmem("tidy", "--dismiss", link.id)
    memory.reject(memory.review()[0].id)
    assert found(memory, apply=True) == [] and len(memory.list()) == 3
    memory.undo()
    assert found(memory) == [("contradiction", "held")]


def test_accepting_a_contradiction_records_what_replaced_what(memory, store):
    note(store, "cccc", "Standup is at 9")
    note(store, "dddd", "Standup moved to 10", 5)
    memory.tidy(apply=True)
    (held,) = memory.review()
    assert (texts(held.targets), held.against.text) == (["Standup is at 9"], "Standup moved to 10")
    assert "Standup moved to 10" in mdmem("review").stdout
    memory.accept(held.id)
    assert texts(memory.show("dddd").replaces) == ["Standup is at 9"] and "at 9" not in recalled(memory, "standup")


def test_a_project_that_differs_overrides_the_shared_note_and_leaves_it_for_others(memory, store, home, tmp_path):
    memory.remember("Start", scope="shared")
    note(home / "shared", "cccc", "Prefers tabs over spaces")
    note(store, "dddd", "Prefers spaces over tabs", 5)
    memory.tidy(apply=True)
    elsewhere = Memory.open(tmp_path)
    assert not elsewhere.review()
    memory.accept(memory.review()[0].id)
    assert "Prefers tabs over spaces" in set(texts(elsewhere.list())) - set(texts(memory.list()))


def test_a_proposal_is_withdrawn_once_its_note_is_gone(memory, store):
    note(store, "cccc", "Standup is at 9")
    note(store, "dddd", "Standup moved to 10", 5)
    memory.tidy(apply=True)
    memory.forget("dddd")
    with pytest.raises(Refused, match="changed since"):
        memory.accept(memory.review()[0].id)
    memory.tidy(apply=True)
    assert not memory.review() and texts(memory.list()) == ["Standup is at 9"]


def test_the_latest_word_wins_unless_it_is_passing(memory, store):
    for at, minutes in enumerate((10, 20, 30, 40, 10)):
        note(store, f"aaa{at}", f"The session timeout is {minutes} minutes.", 50 - at)
    note(store, "bbbb", "The rate limit is 100")
    note(store, "cccc", "The rate limit is 500", 1, expires=day(-3))
    note(store, "dddd", "The demo is on Friday")
    write(store / "memory/demo.md", "The demo is on Monday")
    note(store, "eeee", "Use ls -r here")
    note(store, "ffff", "Use ls -R here", 5)
    assert sum(finding.safe for finding in memory.tidy(apply=True).findings) == 1
    for held in memory.review():
        memory.accept(held.id, reverse="ls" in held.against.text)
    assert texts(memory.list()) == [
        *("The demo is on Monday", "The rate limit is 100", "The rate limit is 500"),
        *("The session timeout is 10 minutes.", "Use ls -r here"),
    ]


def test_a_proposal_goes_with_its_cause_and_a_rename_hides_no_other_change(memory, project, store):
    for name in "abz":
        write(project / f"src/{name}.py", f"{name} = '{name * 40}'\n")
    commit(project, 40)
    note(store, "aaaa", "Retries are in src/a.py, and the parser is in src/b.py", expires=day(-9))
    note(store, "zzzz", "The export is in src/z.py")
    git(project, "mv", "src/a.py", "src/retry.py")
    git(project, "rm", "-q", "src/b.py", "src/z.py")
    assert found(memory, apply=True) == [("outgrown", "held")] * 2
    git(project, "checkout", "HEAD", "src/z.py")
    memory.tidy(apply=True)
    (renaming,) = memory.review()
    memory.accept(renaming.id)
    assert memory.show(renaming.id).expires == day(-9)
    assert ["src/b.py was removed" in finding.reason for finding in memory.tidy().findings] == [True]


def test_a_purge_finds_no_words_in_a_proposal(memory, store):
    note(store, "aaaa", "The walnut budget is 90000 a year")
    note(store, "bbbb", "The walnut budget is 70000 a year", 5)
    assert found(memory, apply=True) == [("contradiction", "held")]
    memory.forget("aaaa", purge=True)
    assert not says("90000", git(store, "log", "-p"))


def test_every_project_is_tidied_and_reviewed_from_anywhere(memory, project, store, tmp_path):
    note(store, "cccc", "Standup is at 9")
    note(store, "dddd", "Standup moved to 10", 5)
    outside = Memory.open(tmp_path)
    assert outside.tidy(all=True).findings[0].command == f"mdmem -C {project} forget mem_cccc"
    outside.tidy(all=True, apply=True)
    assert [held.project for held in outside.review(all=True)] == [str(project)]


def test_a_note_is_unused_only_once_the_ledger_has_watched_it(memory, store, home):
    note(store, "aaaa", "The kiln reaches cone ten", 200)
    note(store, "bbbb", "The van is blue", 200)
    note(store, "cccc", "Likes short answers", 200, type="preference")
    note(store, "dddd", "Glaze comes from Leeds", 10)
    for _ in range(50):
        memory.recall("kiln")
    assert found(memory) == []
    (log,) = (home / "state/ledger").iterdir()
    write(log, log.read_text().replace(day(0), day(90), 1) + log.read_text())
    assert [finding.texts for finding in memory.tidy().findings] == [("The van is blue",)]


def test_a_fact_of_several_projects_is_offered_to_all(memory, project, tmp_path):
    blog = Memory.open(make_repository(tmp_path / "blog"))
    for project_memory in (memory, blog):
        project_memory.remember("The slim image has no fonts", "lesson")
    assert [finding.kind for finding in memory.tidy(all=True).findings] == ["common", "common"]
    memory.tidy(apply=True)
    memory.accept(memory.review()[0].id)
    assert [shared.scope for shared in memory.list()] == ["shared"]
    assert found(blog) == [("duplicate", "found")]


def test_a_models_merges_meet_the_checks(memory, store, model, notices):
    note(store, "aaaa", "Invoices are mailed to customers by the billing job")
    note(store, "bbbb", "The billing job attaches invoices as PDF files for customers")
    note(store, "cccc", "Backups of the warehouse database go to tape")
    note(store, "dddd", "Tape backups of the warehouse are checked by the night shift")
    merged = "The billing job mails invoices to customers as PDF files"
    ops = [(["aaaa", "bbbb"], merged), (["cccc", "dddd"], "Warehouse backups go to tape in Oslo")]
    assert found(memory, merges=False) == [] and not model.requests
    model.say("Quota used up")
    assert found(memory) == [] and "No merges" in notices[-1]
    model.say(json.dumps({"ops": [{"op": "merge", "targets": targets, "text": words} for targets, words in ops]}))
    assert found(memory, apply=True) == [("merge", "held")] and "Oslo" in notices[-1]
    assert len(memory.list()) == 4
    memory.tidy()
    assert len(model.requests) == 2
    memory.accept(memory.review()[0].id)
    assert merged in texts(memory.list()) and len(memory.list()) == 3


def test_three_months_of_a_project(memory, project, store):
    code = {"src/pay.py": "def charge_card():\n    pass\n", "src/mail.py": "SMTP = 1\n", "src/tax.py": "RATE = 20\n"}
    for path, content in (code | {"src/fax.py": "def send_fax():\n    return 1\n"}).items():
        write(project / path, content)
    commit(project, 90)
    lasting = ["Money is stored in cents, because floats lost pennies", "API port is 8080", "Admin port is 8081"]
    lasting += ["VAT rates are hard-coded in src/tax.py", "Mail is sent in batches of fifty"]
    going_stale = [
        "We host on Fly",
        "Standup is at 9",
        "Orders are faxed by src/fax.py",
        "Never retry charge_card on a timeout",
    ]
    for number, words in enumerate([*lasting[:-1], *going_stale, "Bounces are parsed in src/mail.py"]):
        note(store, f"a{number:03}", words, 85 - number)
    note(store, "b000", lasting[-1], 80, files="[src/mail.py]")
    note(store, "b001", "Releases are frozen for the audit", 70, expires=day(40))
    write(store / "context/tasks.md", "- [ ] Renew the certificate\n- [ ] Order packing tape\n")
    memory.kanban()
    git(project, "mv", "src/mail.py", "src/post.py")
    commit(project, 60)
    note(store, "c000", "We left Fly for a VPS", 50)
    memory.move_card("certificate")
    git(project, "rm", "-q", "src/fax.py")
    write(project / "src/pay.py", "def take_payment():\n    pass\n")
    commit(project, 30)
    note(store, "c001", "Standup moved to 10", 10)
    note(store, "c002", "API port is 8080", 5)
    assert "possibly stale: src/fax.py was removed" in memory.recall("how are orders faxed?").text

    memory.tidy(apply=True)
    assert "possibly stale" in memory.context().text
    for held in memory.review():
        memory.accept(held.id)

    current = [*lasting, "We left Fly for a VPS", "Standup moved to 10", "Bounces are parsed in src/post.py"]
    assert texts(memory.list()) == sorted(current)
    assert memory.show("b000").files == ("src/post.py",)
    for words in current:
        assert words in recalled(memory, words)
    for words in [*going_stale, "Bounces are parsed in src/mail.py", "Releases are frozen for the audit"]:
        assert words not in recalled(memory, words) + memory.context().text
    assert [card.text for card in memory.kanban().cards if not card.done] == ["Order packing tape"]
    assert found(memory) == [] and "stale" not in memory.context().text
    assert_sound(store)
