"""Showing what recall found."""

from mdmem.cli.output import count, note, say, style
from mdmem.recall import frame
from mdmem.recall.request import Hit, Recall

TIERS = ("loaded", "router", "search", "file")


def tier(recall: Recall) -> str:
    return f"tier {recall.tier} ({TIERS[recall.tier]}{', weak' if recall.weak else ''})"


def show(recall: Recall, explain: bool = False) -> None:
    if not recall.text:
        note(f"No passages: {recall.reason}.")
        return
    files: dict[str, list[Hit]] = {}
    for hit in recall.hits:
        files.setdefault(hit.path, []).append(hit)
    for number, hits in enumerate(files.values()):
        if number:
            say()
        say(style(frame.citation(hits), "cyan"), style(hits[0].id or "", "dim"))
        for heading, hit in frame.with_headings(hits):
            if heading:
                say(style(heading, "bold"))
            say(hit.text)
            if explain:
                signals = sorted((hit.signals or {}).items(), key=lambda pair: -pair[1])
                shares = " + ".join(f"{name} {share:.2f}" for name, share in signals)
                say(style(f"  score {hit.score:.2f}{shares and ' = '}{shares}", "dim"))
    for number, commit in enumerate(recall.commits, len(files)):
        if number:
            say()
        say(style(frame.commit_citation(commit), "cyan"))
        say(commit.text)
    if recall.weak:
        note("A weak match: memory may not hold the answer.", "yellow")
    found = ", ".join(count(len(some), noun) for some, noun in ((files, "file"), (recall.commits, "commit")) if some)
    note(f"{tier(recall)} · {found} · {recall.tokens:,} of {recall.budget:,} tokens")
    if explain:
        note(f"Why: {recall.reason}.")
