"""The words by which notes are compared. They are English, but for negation."""

from mdmem import text
from mdmem.text import english


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


def _stems(listed: str) -> frozenset[str]:
    return frozenset(text.terms(listed))


def _groups(listed: str) -> list[list[str]]:
    return [[text.joined_terms(word) or word for word in group.split()] for group in listed.split(";")]


NOT = rf"(?i)\b(?:no longer|{english.NOT}|avoid\w*|stopped(?= \w+ing)|nie|inte|ikke)\b(?!-)|{english.UNSPACED_NOT}"
CHANGE = (
    r"(?i)\b(?:from now on|now(?:adays)?|these days|any ?more|(?:went|gone) (?:up|down)|pushed back|moved|switched"
    r"|changed|slipped|postponed|rescheduled|raised|lowered|increased|decreased|reduced|bumped|upgraded|settled on)\b"
)
LATELY = r"(?i)\b(?:(?:last|this) (?:week|month|year)|recently|yesterday|today)\b"
REASON = r"(?i),? \b(?:because|since(?! \d)|so that|due to)\b.*"
# What follows is what was turned down.
RATHER_THAN = r"(?i)(?:\b(?:instead of|rather than|in place of)\b|(?:,|\band|\bbut) (?:not|never)\b)([^,;.]*)"
OVER = r"(?i)\b(?:prefer|favou?r|choose|chose|pick)\w* [^,;.]+?( over ([^,;.]*))"

_BY_US = r"(?i)(?:^|[.;:,] )(?:(?:we|i|they|(?:the )?(?:user|team))(?:['’]ve| have| has)? )?(?:just |finally )?"
_PHRASE = r"(?:[^,;:.]|\.(?=\w))+?"
_END = r"(?=[,;:]|\.(?!\w)|$| (?:and|for|with|to|in|on|as|at|by|last|after|because|since)\b)"
# `gone` is what was given up, and `where` what it served.
GIVING_UP = (
    rf"{_BY_US}(?:switched|moved|migrated|ported|changed) (?P<where>{_PHRASE} )??(?:away )?(?:from|off(?: of)?) "
    rf"(?P<gone>{_PHRASE}){_END}",
    rf"{_BY_US}(?:left|quit|dropped|ditched|abandoned|cancell?ed|replaced|retired|removed|sold|uninstalled"
    rf"|gave up(?: on)?|got rid of|(?:stopped|no longer) us(?:e|es|ing)) (?P<gone>{_PHRASE})"
    rf"(?: from (?P<where>{_PHRASE}))?{_END}",
)

# How a thing is put, which says nothing of what is claimed.
FILLER = _stems(
    """always every use user prefer favour favor like want need require keep get go make take put add give ensure
    remember sure let may also still really currently usually via per inside within around anything
    happen live located stored set run called named"""
)
# Search ignores these, but a claim turns on them.
TELLING = _words("before after over under above below until off up down without more less only")
ORDERING = _words("before after above below than")
BE = _words("is are was were be been am")
CONDITIONS = _words("in on at for during when if unless")

# A second object of these adds to the first, and a second event does not undo the first.
ADDING = _stems(
    """support accept include contain offer provide allow like love enjoy hate dislike know speak read play visit
    attend meet own need require depend integrate compatible available translate tested interested allergic learn
    install add send buy import export handle cover call see watch try invite mention example"""
)
PAST = _words("was were had did went met saw took gave made got ran came bought sent wrote won found spent paid")
# One person at a time does these.
LEADING = _stems("own lead manage maintain head chair supervise")

UNITS = _stems("ms millisecond second sec minute min hour day week month year time am pm kb mb gb tb percent")

# Of each group, one is true at a time.
_CHOICES = """monday tuesday wednesday thursday friday saturday sunday; morning afternoon evening night;
    hourly daily nightly weekly fortnightly monthly quarterly yearly; before after; on off; true false;
    public private; open closed; high low; light dark; tabs spaces; ascending descending; sync async;
    synchronous asynchronous; manual automatic; manually automatically; uppercase lowercase;
    mandatory required optional; metric imperial"""
EXCLUSIVE = {word: f"choice {number}" for number, group in enumerate(_CHOICES.split(";")) for word in group.split()}
SYNONYMS = {
    word: group[0]
    for group in _groups(
        """database db; repository repo; configuration config; documentation docs; production prod; directory folder;
        application app; environment env; large big; short brief concise; start begin; allow permit; delete remove;
        postgres postgresql; kubernetes k8s; javascript js; typescript ts; quick fast; buy purchase; maximum max;
        minimum min"""
    )
    for word in group[1:]
}
# Each says "not" of the word that it stands for.
DENYING = {
    word: group[0]
    for group in _groups("allow forbid forbidden prohibit ban disallow; enable disable; include exclude; valid invalid")
    for word in group[1:]
}
