"""Which pairs of notes `tidy` takes for duplicates or contradictions, and which it leaves alone."""

import pytest

from mdmem.text import compare
from mdmem.tidy import likeness
from tests.helpers import write

CONTRADICTIONS = [
    ("Standup is at 9", "Standup moved to 10"),
    ("We host on Fly", "We left Fly for a VPS"),
    ("Prefers tabs over spaces", "Prefers spaces over tabs"),
    ("Use yarn, not bun.", "Use bun instead of yarn."),
    ("API port is 8080", "API port is 9090"),
    ("Tokens expire after 15 minutes.", "Tokens expire after 2 hours."),
    ("The launch is on 3 March.", "The launch is on 9 April."),
    ("Locker 1 is free", "Locker 1 is not free"),
    ("Telemetry is enabled.", "Telemetry is disabled."),
    ("Compression is on.", "Compression is off."),
    ("Lint before testing.", "Test before linting."),
    ("Ann is the release manager.", "Bo is the release manager."),
    ("Use flake8 for linting.", "Use ruff for linting."),
    ("CI runs on Jenkins.", "We migrated from Jenkins to Buildkite."),
    ("Я ем мясо", "Я не ем мясо"),
    ("我喝咖啡", "我不喝咖啡"),
]
DUPLICATES = [
    ("Lint before pushing.", "Always lint before you push."),
    ("Ann owns the billing service.", "The billing service is owned by Ann."),
    ("Logs are kept for seven days.", "We keep logs for 7 days."),
    ("Prefers tabs over spaces", "Use tabs, not spaces."),
    ("Force pushes are not allowed.", "Force pushes are forbidden."),
    ("Vendor the fonts.", "Vendor the fonts, because the CDN is blocked in China."),
    ("Я пью чай без сахара", "Я пью чай без сахара"),
    ("我住在海边。", "我住在海边"),
]
SEPARATE = [
    ("API port is 8080", "Admin port is 8081"),
    ("API port is 8080", "Admin port is now 8081"),
    ("Locker 1 is free", "Locker 2 is free"),
    ("Locker 1 is free", "Locker 2 is now free"),
    ("The meeting room 1 is free", "The meeting room 2 is free"),
    ("Plan A costs 5 euros.", "Plan B costs 9 euros."),
    ("The timeout is 5 in staging.", "The timeout is now 10 in production."),
    ("The timeout for Acme is 5.", "The timeout for Globex is 5."),
    ("The cache layer logs every miss.", "The cache layer logs every miss in staging."),
    ("On Linux, run make.", "On Windows, run make."),
    ("Ann likes tea.", "Bo does not like tea."),
    ("The app supports French.", "The app supports German."),
    ("Visited Rome in 2019.", "Visited Rome in 2022."),
    ("Never commit to Main.", "Never commit to Release."),
    ("Never push without tests.", "Push with tests."),
    ("Clean the public bucket.", "Clean the private bucket."),
    ("Sync contacts from Gmail to Outlook.", "Sync contacts from Outlook to Gmail."),
    ("Ann mentors Bo.", "Bo mentors Ann."),
    ("Nightly database backups are stored offsite encrypted.", "Nightly database backups are stored offsite twice."),
    ("Sessions are cached in Redis.", "We removed Redis from the mailer."),
    ("We host on a VPS", "We left Fly for a VPS"),
    ("Я пью чай без сахара", "Я живу у моря"),
    ("我住在海边。", "我住在山上。"),
    ("It is.", "So be it."),
    ("🙂", "🙁"),
]


@pytest.mark.parametrize(
    ("kind", "older", "newer"),
    [
        (kind, *pair)
        for kind, listed in (("contradiction", CONTRADICTIONS), ("duplicate", DUPLICATES), (None, SEPARATE))
        for pair in listed
    ],
)
def test_a_pair_is_judged(kind, older, newer):
    found = likeness.compare(older, newer)
    assert (found and found.kind) == kind


def test_the_reason_names_both_values():
    assert likeness.compare("Standup is at 9", "Standup moved to 10").why == "one says 9 and the other 10"


def test_tidy_finds_them_among_other_notes(memory, store):
    clashing, copied = CONTRADICTIONS[:3], ["Я пью чай без сахара", "我住在海边。"]
    separate = [*SEPARATE[0], *SEPARATE[2], "Я живу у моря", "我住在山上。"]
    for day, words in enumerate([*(words for pair in clashing for words in pair), *separate, *copied, *copied], 1):
        write(store / "memory" / f"{day}.md", f"---\ncreated: 2026-01-{day:02}\n---\n{words}\n")
    found = {(finding.kind, *finding.texts) for finding in memory.tidy(merges=False).findings}
    assert found == {("contradiction", *pair) for pair in clashing} | {("duplicate", text, text) for text in copied}


def test_gist_ignores_filler_and_keeps_what_is_claimed():
    assert likeness.gist("Always pin base images.") == likeness.gist("Pin the base images")
    different = ["Lint before pushing", "Lint after pushing", "Never lint before pushing", "Push before linting"]
    assert len(set(map(likeness.gist, different))) == len(different)


def test_notes_that_all_look_alike_are_not_all_compared():
    terms = [frozenset({"locker", "free", f"row{number % 3}", str(number)}) for number in range(500)]
    found = list(compare.likely_pairs(terms, likeness.SHARED_TERMS))
    assert (496, 499) in found
    assert len(found) <= len(terms) * compare.RAREST * compare.NEIGHBOURS
