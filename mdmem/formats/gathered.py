"""What is known of every card that the board has had. It lies beside the board, as the plugin keeps only cards.

It has dates and digests and no words, so recall and `forget --purge` have nothing to find in it.
"""

import json
from dataclasses import asdict, dataclass, field
from datetime import date

PATH = "planning/gathered.jsonl"


@dataclass
class Trace:
    id: str
    added: str
    lane: str = ""  # where it was last seen
    moved: str = ""  # the day; empty if it never was
    marked: bool = False  # we tagged it as stale
    origin: str = ""  # the note or page that it follows; empty for a person's own, and once that has been settled
    written: str = ""  # the card as it was gathered
    gists: list[str] = field(default_factory=list)  # of each wording that it has had, the first one first
    near: list[str] = field(default_factory=list)


def parse(text: str) -> dict[str, Trace]:
    return {trace.id: trace for trace in map(parse_line, text.encode().splitlines()) if trace}


def parse_line(line: bytes) -> Trace | None:
    try:
        trace = Trace(**{key: value for key, value in json.loads(line).items() if key in Trace.__annotations__})
        for day in (trace.added, trace.moved or trace.added):
            date.fromisoformat(day)
        texts = [trace.id, trace.lane, trace.origin, trace.written] + trace.gists + trace.near  # noqa: RUF005
    except (ValueError, TypeError, AttributeError, RecursionError):
        return None
    return trace if all(isinstance(text, str) for text in texts) else None


def render(traces: dict[str, Trace]) -> str:
    """Returns a JSON line per trace, ordered by id so that two machines seldom add lines at the same place."""
    rows = ({key: value for key, value in asdict(traces[id]).items() if value} for id in sorted(traces))
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)
