"""Whether a shell command reads from another machine. When in doubt it does: that only costs a review."""

import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile, groupby

_CLIENTS = r"(?i:curl|wget|lynx|w3m|xh|iwr|irm|invoke-(?:webrequest|restmethod))|https?"
_FORGES = ("gh", "glab")
_FORGE_READS = r"(?:(?:issue|pr|mr|gist|release|repo|discussion) (?:view|diff|list)|api|search)\b"
_MENTIONED = rf"\b(?:{_CLIENTS}|gh|glab)(?:\.exe)?[\"']?\s"
# What may stand before a program's name: a variable, an option, a duration, a keyword or a wrapper.
_LEADING = r"(?s)\w+=.*|-.*|[\d.]+\w?|[!{]|if|elif|then|else|while|until|do|time|exec|sudo|env|xargs|timeout|nohup"
# These take text, which often names a command and is never run.
_TAKE_TEXT = ("echo", "printf", "grep", "egrep", "rg", "ag", "sed", "git", "man", "which", *_FORGES)

_SEPARATORS = "();|&`\n"
_HERE_DOCUMENT = r"(?m)^(.*?(?<!<)<<-? ?[\"']?(\w+)[\"']?.*)\n(?s:.*?)^[ \t]*\2$"
_SUBSTITUTION = r"(?s)\$\((.*)\)|`([^`]*)`"
_LOOPBACK = r"(?:\w+://)?+(?:[^\s/@]*@)?+(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|(?=:\d+(?:/|$)))(?![\w.@-])"
_ADDRESS = r"\w+://|\$|[\w.-]+\.[a-z]{2,}(?:[:/]|$)"
_LONGEST = 20_000  # characters; shlex is slow


def fetches(script: str, certain: bool = True) -> bool:
    """True if a script fetches. Unless it is `certain` to be run, a client counts only with an address after it."""
    if not re.search(_MENTIONED, script):
        return False
    if "<<" in script and script.count("<<") < 50:
        script = re.sub(_HERE_DOCUMENT, _without_body_unless_script, script)
    if len(script) > _LONGEST:
        return bool(re.search(_MENTIONED, script))
    script = re.sub(r"(?m)^[ \t]*#.*|\\\r?\n", "", script)
    try:
        commands = list(_commands(script))
    except ValueError:  # a quote is never closed
        commands = list(_commands(re.sub(r"[\"'\\]", "", script)))
    return any(_substitutes_a_fetch(words) or _command_fetches(words, certain) for words in commands)


def _without_body_unless_script(document: re.Match[str]) -> str:
    return document[0] if re.search(r"(?<![\w.])(?:ba|z|da|s)?sh\b", document[1]) else document[1]


def _commands(script: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=_SEPARATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    runs = groupby(filter(None, lexer), lambda word: bool(word.strip(_SEPARATORS)))
    return (list(words) for is_command, words in runs if is_command)


def _substitutes_a_fetch(words: list[str]) -> bool:
    return any(fetches(found[1] or found[2] or "") for word in words for found in re.finditer(_SUBSTITUTION, word))


def _command_fetches(words: list[str], certain: bool) -> bool:
    """True if a command, or another one among its arguments, reads from another machine."""
    # Any later word may start another command, as after `docker run`, or be one, as after `sh -c`.
    words = list(dropwhile(re.compile(_LEADING).fullmatch, words))
    for at, word in enumerate(words):
        name = re.split(r"[^\w.-]", word)[-1].removesuffix(".exe")
        if name in _FORGES and _reads_a_forge(words[at + 1 :]):
            return True
        if re.fullmatch(_CLIENTS, name) and _leaves_the_machine(words[at + 1 :], certain and not at):
            return True
        if name in _TAKE_TEXT and not at:
            return False
        if " " in word and fetches(word, certain=bool(at and re.fullmatch(r"-\w*c|eval", words[at - 1]))):
            return True
    return False


def _reads_a_forge(arguments: list[str]) -> bool:
    without_options = re.sub(r"(?<!\S)(?:(?:-R|--repo|--hostname) \S+|-\S+) ?", "", " ".join(arguments))
    return bool(re.match(_FORGE_READS, without_options))


def _leaves_the_machine(arguments: list[str], certain: bool) -> bool:
    arguments = [word.removeprefix("--url=") for word in arguments]
    others = [word for word in arguments if not re.match(_LOOPBACK, word)]
    if any(re.match(r"\w+://", word) for word in others):
        return True
    if others != arguments or not arguments or arguments[0] in ("--version", "--help"):
        return False
    return certain or any(re.match(_ADDRESS, word) for word in others)
