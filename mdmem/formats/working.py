"""The handoff and the shared working memory: where work stands, kept in their marked sections."""

import re

from mdmem.formats import documents, sections
from mdmem.formats.summaries import Summary, render
from mdmem.text import dates, one_line

HANDOFF = "handoff.md"
WORKING_MEMORY = "working-memory.md"

HANDOFF_LINES = 5  # of each kind

_AGES = (("Hot", 7), ("Warm", 30), ("Archived", 10**6))  # days since the last activity
_LINE = r"- \*\*(.+?)\*\* \((\d{4}-\d\d-\d\d)\)(?:: (.*))?"
_FROM = r"From (\S+), (\S+):"

# For each project, the day of its last activity and its next action.
Projects = dict[str, tuple[str, str]]


def handoff_origin(text: str) -> tuple[str, str]:
    """Returns the conversation or agent that the handoff came from, and when."""
    match = re.search(_FROM, sections.read(text))
    return (match[1], match[2]) if match else ("", "")


def with_handoff(text: str, origin: str, time: str, summary: Summary) -> str:
    """Returns `text` with this summary as its handoff, unless the one there is from a later conversation."""
    if dates.moment_of(handoff_origin(text)[1]) > dates.moment_of(time):
        return text
    latest = Summary._make(items[-HANDOFF_LINES:] for items in summary)
    return sections.replace(text, f"From {origin}, {time}:\n\n{render(latest, '###')}")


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


def with_activity(text: str, project: str, day: str, action: str | None) -> str:
    """Returns `text` with a project's latest activity. An empty `action` keeps the last one, and None clears it."""
    projects = projects_of(text)
    name = one_line(project.replace("*", ""), 60)
    last_day, last_action = projects.get(name, ("", ""))
    if day >= last_day:
        projects[name] = (day, "" if action is None else one_line(action, 160) or last_action)
    return with_projects(text, projects)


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
            headings = [above for above in headings if above.index(" ") < len(heading[1])]
            headings += [heading[0].strip()] if len(heading[1]) > 1 else []
            block = block[heading.end() :]
        if block.strip():
            found.append("\n".join([*(f"{above.lstrip('# ')}:" for above in headings), block.strip()]))
            headings = []
    return found
