"""The project's git history as a source."""

import re

import pytest
from dulwich.repo import Repo

from mdmem.recall import frame
from tests.helpers import git, mdmem, mdmem_json, write
from tests.text.test_secrets import TOKEN

RULE = "Round tax half to even\n\nThe auditors compare our totals with the bank's, which rounds so."
WRAPPED = "* Nobody must ever again\n  keep axolotl's journal"


def commit(project, message, path="src/tax.py"):
    write(project / path, message)
    git(project, "add", path)
    git(project, "commit", "-qm", message)
    return git(project, "rev-parse", "HEAD")


def messages(memory, query):
    return [found.text for found in memory.recall(query).commits]


def test_a_commit_is_given_whole_with_its_paths_and_can_be_read(memory, project):
    id = commit(project, RULE)
    found = mdmem_json("recall", "how is tax rounded?")
    (given,) = found["commits"]
    assert (given["id"], given["text"], given["paths"], found["hits"]) == (id, RULE, ["src/tax.py"], [])
    assert f"[git:{id[:10]} " in found["text"] and found["tokens"] > 20
    assert "auditors" in mdmem("recall", "how is tax rounded?").stdout
    assert "auditors" in memory.read(given["citation"])


def commit_with_an_id_like(project, shape):
    """Adds a commit of RULE whose id starts as the pattern says, by trying one time after another."""
    with Repo(str(project)) as repository:
        made = repository[commit(project, RULE).encode()]
        while not re.match(shape, made.id.decode()):
            made.author_time -= 1
        repository.object_store.add_object(made)
    git(project, "reset", "-q", "--hard", made.id.decode())
    return made.id.decode()


@pytest.mark.parametrize("shape", [r"\d{10}", r"a[b-d]\d{4}e", r"a\w{4}ed"])
def test_a_commit_is_read_and_found_by_an_id_that_looks_like_a_number_or_a_word(memory, project, shape):
    id = commit_with_an_id_like(project, shape)
    (given,) = memory.recall("how is tax rounded?").commits
    for citation in (given.citation, f"git:{id[:7]}", f"git:{id}", f"{given.citation}:2-3"):
        assert "auditors" in memory.read(citation)
    assert messages(memory, f"what was {id[:7]} for?") == [RULE]


def test_a_bug_report_gets_the_rule_and_an_idle_turn_nothing(memory, project):
    commit(project, RULE)
    report = "Our totals differ from the bank's by a cent when tax is rounded. Fix it."
    assert "half to even" in memory.hook("prompt", "a", prompt=report)
    assert memory.hook("prompt", "a", prompt=report) == ""
    assert memory.hook("prompt", "b", prompt="make the button blue") == ""
    assert memory.hook("prompt", "b", prompt="what should I cook today?") == ""


def test_a_later_commit_on_the_same_matter_comes_first(memory, project):
    commit(project, "Retry webhooks thrice\n\nMerchants complained of flooding. Lanes are capped per hostname.")
    commit(project, "Raise the cap\n\nWebhooks retry five times now; lanes stay capped per hostname.")
    later, first = memory.recall("merchants complained of flooding").commits
    assert later.text.startswith("Raise") and "wins" in later.marks[0] and first.text.startswith("Retry")


def test_an_amendment_may_touch_other_files(memory, project):
    commit(project, "Keep people logged in\n\nDeploys logged them out. Session signing keys are kept in Vault.")
    commit(project, "Move session signing keys from Vault to KMS", "config/keys.yml")
    assert "KMS" in memory.recall("people are logged out by deploys").text


def test_one_that_repeats_a_retired_note_says_so(memory, project):
    commit(project, "Harden hooks\n\nEvery webhook handler must dedupe on event id.")
    memory.forget(memory.remember("Every webhook handler must dedupe on event id.").id)
    assert "since been retired" in memory.recall("webhook handler dedupe").text


def test_one_that_does_not_fit_is_named(memory, project):
    id = commit(project, "Rework the ledger\n\n" + "Another line of it.\n" * 400)
    assert f"git:{id[:10]} matches, and does not fit" in memory.recall("rework ledger", budget=5).reason


def test_it_follows_commits_amends_and_branches(memory, project):
    assert messages(memory, "walnut") == []
    git(project, "switch", "-qc", "side")
    commit(project, "Crack the walnut")
    assert messages(memory, "walnut") == ["Crack the walnut"]
    git(project, "commit", "-q", "--amend", "-m", "Shell the walnut")
    assert messages(memory, "walnut") == ["Shell the walnut"]
    git(project, "switch", "-q", "main")
    assert messages(memory, "walnut") == []


def test_the_repository_is_only_read_and_secrets_stay_out(memory, project):
    commit(project, f"Feed the walrus with {TOKEN}")

    def state():
        return {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}

    before = state()
    assert messages(memory, "walrus") == ["Feed the walrus with [redacted GitHub token]"]
    assert state() == before


def test_it_can_be_turned_off(memory, project, store):
    commit(project, RULE)
    write(store / "mdmem.yaml", (store / "mdmem.yaml").read_text() + "history: false\n")
    assert "auditors" not in mdmem("recall", "auditors", code=1).stdout


def test_a_long_history_states_its_limit(memory, project, notices, monkeypatch):
    monkeypatch.setattr("mdmem.index.history.MOST_COMMITS", 2)
    monkeypatch.setattr("mdmem.index.history._AT_ONCE", 1)
    for nut in ("walnut", "pecan", "almond"):
        commit(project, f"Crack the {nut}")
    assert (messages(memory, "walnut"), messages(memory, "pecan")) == ([], ["Crack the pecan"])
    assert any("Only the newest 2 commits" in notice for notice in notices)


def test_a_message_too_long_for_the_budget_gives_its_subject_and_what_matches(memory, project):
    steps = [f"* Move step {number} of the nightly job, and adjust its tests to match" for number in range(90)]
    commit(project, "\n".join(["Switch the ledger's engine", "", *steps, WRAPPED]))
    (given,) = memory.recall("why is the axolotl journal kept?").commits
    assert (given.text, given.marks) == (
        f"Switch the ledger's engine\n{WRAPPED}",
        (frame.CUT,),
    )
    assert "step 89" in memory.read(given.citation)
    (whole,) = memory.recall("why is the axolotl journal kept?", budget=1600).commits
    assert "step 89" in whole.text and not whole.marks
    assert "ledger's engine" in memory.hook("prompt", "a", prompt="why did we switch the ledger's engine?")


def test_a_name_that_is_a_common_word_is_found(memory, project):
    commit(project, "Hand the pager to Will")
    commit(project, "Drop the HAVING clause")
    assert messages(memory, "who is Will?") == ["Hand the pager to Will"]
    assert messages(memory, "HAVING") == ["Drop the HAVING clause"]


def test_routine_commits_and_a_pick_from_a_list_bring_nothing(memory, project):
    commit(project, "Pin urllib3\n\nIts 2.x drops TLS 1.0, which 10 banks need.")
    for path in ("a.py", "b.py", "c.py"):
        commit(project, "Fix failing tests", path)
    for session, prompt in enumerate(["1", "10", "do 1 and 2", "Will you fix the failing test?"]):
        assert memory.hook("prompt", str(session), prompt=prompt) == ""
    assert "Fix failing" in memory.hook("prompt", "a", prompt="when did we fix the failing tests?")


def test_a_list_of_paths_that_may_be_cut_says_so(memory, project):
    for number in range(25):
        write(project / f"step{number}.py", "")
    git(project, "add", ".")
    assert "No more than 20 paths" in memory.read(f"git:{commit(project, RULE)}")
    assert "No more than" not in memory.read(f"git:{commit(project, 'Tidy up')}")


def test_a_change_that_was_picked_onto_several_branches_is_not_routine(memory, project):
    for attempt in range(3):
        write(project / "hooks.py", str(attempt))
        git(project, "add", ".")
        git(project, "commit", "-qm", "Disable the webhook retry")
    assert "Disable the webhook" in memory.hook("prompt", "a", prompt="did we disable the webhook retry?")
