"""The handoff and the working memories: where work stands, kept in their marked sections."""

import re
from collections.abc import Collection, Mapping
from itertools import count

from mdmem.formats import documents, sections, summaries
from mdmem.formats.summaries import Summary
from mdmem.text import dates, one_line
from mdmem.text.compare import comparison_key

HANDOFF = "handoff.md"
WORKING_MEMORY = "working-memory.md"

HANDOFF_LINES = 5  # of each kind that is past
OPEN, PAST = ("avoid", "next", "blocked", "broke"), ("done", "verified")  # kinds of line, as the handoff orders them

_AGES = (("Hot", 7), ("Warm", 30), ("Archived", 10**6))  # days since the last activity
_LINE = r"- \*\*(.+?)\*\* \((\d{4}-\d\d-\d\d)\)(?:: (.*))?"
_CARRIED = r"(.*) \(from (?:(\d{4}-\d\d-\d\d-[^\s,]+)|(\S+), (\d{4}-\d\d-\d\d))\)"
_FROM = r"From (\S+), (\S+):"

# For each project, or each thread of work in one, the day of its last activity and its next action.
Projects = dict[str, tuple[str, str]]


def handoff_origin(text: str) -> tuple[str, str]:
    """Returns the conversation or agent that the handoff came from, and when."""
    match = re.search(_FROM, sections.read(text))
    return (match[1], match[2]) if match else ("", "")


def with_handoff(text: str, origin: str, time: str, summary: Summary) -> str:
    """Returns `text` with this summary as its handoff."""
    return sections.replace(text, f"From {origin}, {time}:\n\n{summaries.render(summary, '###', (*OPEN, *PAST))}")


def handoff_of(text: str) -> Summary:
    return summaries.parse(sections.read(text))


def line_origin(line: str, text: str) -> tuple[str, str, str]:
    """Returns the words of a line of the handoff `text`, the conversation or agent that it came from, and the day."""
    if carried := re.fullmatch(_CARRIED, line):
        return carried[1], carried[2] or carried[3], carried[4] or carried[2][:10]
    origin, time = handoff_origin(text)
    return line, origin, time[:10]


def carried_forward(text: str, origin: str, time: str, new: Summary, closed: Collection[str]) -> Summary:
    """Returns `new`, then the lines of the handoff in `text` that still stand, each saying where it came from.

    An open item goes if its words are in `closed`, and a step also if its thread has a new one.
    """
    lists = {}
    for kind, old in handoff_of(text)._asdict().items():
        fresh = getattr(new, kind)
        said, threads = set(map(comparison_key, fresh)), {thread_of(step)[0].casefold() for step in fresh} - {""}
        lines = [
            words if (source, day) == (origin, time[:10]) or not source else _carried(words, source, day)
            for words, source, day in (line_origin(line, text) for line in old)
            if words not in closed and comparison_key(words) not in said
            if kind != "next" or thread_of(words)[0].casefold() not in threads
        ]
        lists[kind] = (*fresh, *lines) if kind in OPEN else (*fresh[-HANDOFF_LINES:], *lines)[:HANDOFF_LINES]
    return Summary(**lists)


def with_earlier_items(text: str, origin: str, time: str, earlier: Summary) -> str:
    """Returns the handoff with what an earlier conversation opened, but for threads that have a later step."""
    threads = {thread_of(step)[0].casefold() for step in handoff_of(text).next} - {""}
    steps = tuple(step for step in earlier.next if thread_of(step)[0].casefold() not in threads)
    return merged("", with_handoff("", origin, time, earlier._replace(next=steps)), text)


def merged(old: str, earlier: str, later: str) -> str:
    """Returns the later of two handoffs that grew from `old`, with what the earlier one opened, less what it closed."""
    before, there = (
        {line_origin(line, text)[0] for lines in handoff_of(text) for line in lines} for text in (old, earlier)
    )
    summary, here = handoff_of(later), {line_origin(line, later)[0] for lines in handoff_of(later) for line in lines}
    lists = {}
    for kind in OPEN:
        opened = (line_origin(line, earlier) for line in getattr(handoff_of(earlier), kind))
        kept = (line for line in getattr(summary, kind) if line_origin(line, later)[0] not in before - there)
        lists[kind] = (*kept, *(_carried(*item) for item in opened if item[0] not in before | here))
    whole = summary._replace(**lists)
    return later if whole == summary else with_handoff(later, *handoff_origin(later), whole)


def _carried(words: str, origin: str, day: str) -> str:
    return f"{words} (from {origin})" if origin.startswith(f"{day}-") else f"{words} (from {origin}, {day})"


def thread_of(step: str) -> tuple[str, str]:
    """Returns the thread of work, or "", and the action of a step such as "Checkout: move refunds over"."""
    named = re.fullmatch(r"([^:*]{1,50}): (.+)", step)
    return (named[1], named[2]) if named else ("", step)


def line_session(line: str, text: str) -> str:
    """Returns the conversation that a line of our section came from, or "" if that is not known."""
    thread = re.fullmatch(_LINE, line)
    return thread[1].partition(" #")[0] if thread else line_origin(line, text)[1]


def without_steps_of(text: str, handoff: str) -> str:
    """Returns a project's working memory without the threads that only repeat the handoff's next steps."""
    repeated = projects_of(with_threads("", handoff))
    return with_projects(text, {name: line for name, line in projects_of(text).items() if name not in repeated})


def with_threads(text: str, handoff: str) -> str:
    """Returns a project's working memory with a line for each next step in the handoff, named by its thread."""
    threads: Projects = {}
    for words, origin, day in (line_origin(line, handoff) for line in handoff_of(handoff).next):
        name, action = thread_of(words)
        names = (f"{name or origin}{f' #{number}' * (number > 1)}" for number in count(1))
        if dates.parse(day):
            threads[next(free for free in names if free not in threads)] = day, action
    return with_projects(text, threads) if threads or projects_of(text) else text


def projects_of(text: str) -> Projects:
    matches = (re.fullmatch(_LINE, line) for line in sections.read(text).split("\n"))
    return {match[1]: (match[2], match[3] or "") for match in matches if match and dates.parse(match[2])}


def with_projects(text: str, projects: Projects) -> str:
    """Returns `text` with a line per project in its section, grouped by age as hot, warm or archived."""
    groups: dict[str, list[str]] = {age: [] for age, _ in _AGES}
    for name, (day, action) in sorted(projects.items(), key=lambda item: (item[1][0], item[0]), reverse=True):
        age = next(age for age, days in _AGES if dates.days_since(day) <= days)
        groups[age].append(f"- **{name}** ({day})" + (f": {action}" if action else ""))
    section = "\n\n".join("\n".join([f"### {age}", *lines]) for age, lines in groups.items() if lines)
    ours = rf"{_LINE}|### (Hot|Warm|Archived)|\s*"
    typed = [line for line in sections.read(text).split("\n") if not re.fullmatch(ours, line)]
    return sections.replace(text, section, keep="\n".join(typed))


def with_names(text: str, renamed: Mapping[str, str]) -> str:
    """Returns `text` with the lines of renamed projects under their new names."""
    names, projects = {_line_name(old): _line_name(new) for old, new in renamed.items()}, projects_of(text)
    if names.keys().isdisjoint(projects):
        return text
    return with_projects(text, {names.get(name, name): line for name, line in projects.items()})


def with_marks(text: str, names: set[str], mark: str) -> str:
    """Returns `text` with `mark` at the end of these projects' lines."""
    marked = {f"- **{_line_name(name)}**" for name in names}
    return "\n".join(f"{line} ({mark})" if line.partition(" (")[0] in marked else line for line in text.split("\n"))


def with_activity(text: str, project: str, day: str, action: str | None) -> str:
    """Returns `text` with a project's latest activity. An empty `action` keeps the last one, and None clears it."""
    projects, name = projects_of(text), _line_name(project)
    last_day, last_action = projects.get(name, ("", ""))
    if day >= min(last_day, dates.today()):
        projects[name] = (day, "" if action is None else one_line(action, 160) or last_action)
    return with_projects(text, projects)


def _line_name(project: str) -> str:
    return one_line(project.replace("*", ""), 60)


def entries(text: str) -> list[str]:
    """Returns the entries of a hand-kept file, without its guidance comments or headings over nothing.

    An entry is a paragraph or list item, with the headings that stand directly above it.
    """
    body = re.sub(r"(?s)<!--.*?-->", "", documents.parse(text).body)
    found: list[str] = []
    headings: list[str] = []
    for block in re.split(r"\n\s*\n|\n(?=#{1,6} |[-*+] |\d+[.)] )|(?<=\n)(?=#)", body):
        heading = re.match(r"\s*(#{1,6}) (.*)\n?", block)
        if heading:
            # Our "### Hot" is no part of a hand-kept "## Archived" just above the markers.
            is_age = heading[2].strip() in dict(_AGES)
            headings = [above for above in headings if above.index(" ") < len(heading[1])]
            headings = [above for above in headings if not (is_age and above.lstrip("# ") in dict(_AGES))]
            headings += [heading[0].strip()] if len(heading[1]) > 1 else []
            block = block[heading.end() :]
        if block.strip():
            found.append("\n".join([*(f"{above.lstrip('# ')}:" for above in headings), block.strip()]))
            headings = []
    return found
