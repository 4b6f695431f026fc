from typing import TYPE_CHECKING, Annotated

import typer

from mdmem.cli import output, show
from mdmem.cli.options import ApiBase, Everywhere, Json, Model, print_commits
from mdmem.cli.output import count, flow, note, say, short, style
from mdmem.cli.progress import open_memory
from mdmem.errors import UsageError

if TYPE_CHECKING:
    from mdmem.tidy.findings import Finding

_MOST_OF_A_KIND = 10


def tidy(
    apply: Annotated[bool, typer.Option("--apply", help="Mend what is safe, and hold the rest for review.")] = False,
    dismiss: Annotated[list[str] | None, typer.Option(metavar="ID", help="Never report this finding again.")] = None,
    everywhere: Everywhere = False,
    no_model: Annotated[bool, typer.Option("--no-model", help="Do not ask the model for merges.")] = False,
    model: Model = None,
    api_base: ApiBase = None,
    as_json: Json = False,
) -> None:
    """Find what has gone bad: contradictions, duplicates, notes that the code has outgrown, and more.

    Needs no model. If one is set, it also proposes merges; the embedded one does only with --model.

    Example: mdmem tidy
    Example: 30 3 * * * mdmem tidy --all --apply   (in cron)
    """
    if dismiss and (apply or everywhere):
        raise UsageError("Give --dismiss alone, in the finding's project.")
    with open_memory(model=model, api_base=api_base) as memory:
        for id in dismiss or ():
            print_commits(memory.dismiss(id), as_json)
        if dismiss:
            return None
        result = memory.tidy(apply=apply, all=everywhere, merges=not no_model)
    if as_json:
        return output.json(result)
    _show(result.findings)
    show.commits(result.commits)
    return note(_next_step(result.findings, apply, everywhere))


def _show(findings: "tuple[Finding, ...]") -> None:
    for kind in dict.fromkeys(finding.kind for finding in findings):
        found = [finding for finding in findings if finding.kind == kind]
        for finding in found[:_MOST_OF_A_KIND]:
            _show_finding(finding)
        if more := found[_MOST_OF_A_KIND:]:
            say(style(f"…and {len(more):,} more of the kind {kind}; --json lists all.", "dim"))
            say()


def _show_finding(finding: "Finding") -> None:
    status = {"applied": style("(mended)", "green"), "held": style("(in review)", "yellow")}.get(finding.status, "")
    flow(style(finding.id, "bold"), finding.reason, status, indent=2)
    for id, words in zip(finding.notes, finding.texts, strict=True):
        flow(" ", style(id, "cyan"), words, indent=4)
    if not finding.notes:
        say(" ", short(finding.path))
    if finding.status == "found":
        say(" ", style(f"mend: {finding.command}", "dim"))
    say()


def _next_step(findings: "tuple[Finding, ...]", applied: bool, everywhere: bool) -> str:
    if not findings:
        return "Nothing needs tidying."
    held, safe = sum(finding.status == "held" for finding in findings), sum(finding.safe for finding in findings)
    if applied:
        return f"{count(len(findings), 'finding')}; {held:,} in `mdmem review{' --all' * everywhere}`."
    mends = f"mends {safe:,} and " if safe else ""
    return f"{count(len(findings), 'finding')}. --apply {mends}sends proposals to review; --dismiss ID drops one."
