from typing import TYPE_CHECKING, Annotated, Any

import typer

from mdmem.cli import ask, output, piped, progress, show
from mdmem.cli.learning import learn
from mdmem.cli.options import ApiBase, DryRun, Everywhere, Json, Model
from mdmem.errors import UsageError

if TYPE_CHECKING:
    from mdmem.consolidate.estimate import Estimate


def consolidate(
    session: Annotated[
        str | None, typer.Argument(metavar="[SESSION]", help="One conversation; by default all that are pending.")
    ] = None,
    everywhere: Everywhere = False,
    again: Annotated[bool, typer.Option("--again", help="Read from the first turn, even if consolidated.")] = False,
    imported: Annotated[
        bool, typer.Option("--imported", help="Imported conversations too, after an estimate of the tokens.")
    ] = False,
    dry_run: DryRun = False,
    review: Annotated[bool, typer.Option("--review", help="Take, edit or drop each fact, and the summary.")] = False,
    cues: Annotated[bool, typer.Option("--cues", help="Only give cues to the notes that have none.")] = False,
    method: Annotated[
        str | None,
        typer.Option(metavar="METHOD", help="plan (the default), or select: your own sentences, word for word."),
    ] = None,
    prompt: Annotated[bool, typer.Option("--prompt", help="Print the next request, for any model to answer.")] = False,
    apply: Annotated[
        str | None, typer.Option(metavar="FILE", help="Apply such an answer, judged only with --model; - reads stdin.")
    ] = None,
    model: Model = None,
    api_base: ApiBase = None,
    as_json: Json = False,
) -> None:
    """Learn from pending conversations, and commit what was learned.

    Example: mdmem consolidate --review
    Example: 0 3 * * * mdmem consolidate --all   (in cron)
    """
    if sum([prompt, bool(apply), everywhere]) > 1 or (everywhere and session):
        raise UsageError("Give only one of --prompt, --apply and --all; --all takes no conversation.")
    if method and (prompt or apply):
        raise UsageError("--method says how mdmem's own model reads. Leave it out with --prompt and --apply.")
    if cues and (prompt or imported):
        raise UsageError("--cues reads no conversation. Give it alone, or with --all, --dry-run or --model.")
    if review and not output.interactive():
        raise UsageError("--review needs a terminal. Use --dry-run to look, and `mdmem undo` to take back.")
    with progress.open_memory(model=model, api_base=api_base) as memory:
        if prompt:
            return _print_prompt(memory.consolidate_prompt(session, again=again, imported=imported), as_json)
        from mdmem.checks.plan import MAX_BYTES

        plan = piped.file_or_stdin(apply, MAX_BYTES) if apply else None
        if imported and plan is None:
            estimate = memory.consolidate_estimate(session, all=everywhere, again=again, method=method)
            if not _go_ahead(estimate, dry_run, as_json):
                return None
        if (apply and model) or (
            plan is None and (cues or session or again or everywhere or imported or memory.status().pending)
        ):
            ask.ensure_model(memory, consolidating=True)
        show_result = output.json if as_json else lambda result: (show.cued if cues else show.learned)(result, dry_run)
        options: dict[str, Any] = {
            "all": everywhere,
            "again": again,
            "dry_run": dry_run,
            "method": method,
            "plan": plan,
        }
        options |= {"model": model, "cues": cues, "review_summary": ask.review_summary if review else None}
        return learn(memory, session, show_result, review=ask.review if review else None, imported=imported, **options)


def _go_ahead(estimate: "Estimate", dry_run: bool, as_json: bool) -> bool:
    """Says how much would be read, which can be millions of tokens. True to go on; a dry run never does."""
    size = (
        f"Reading {output.count(len(estimate.sessions), 'conversation')} takes "
        f"{output.count(estimate.requests, 'request')} of about {estimate.tokens:,} tokens in all (an estimate)."
    )
    if estimate.sessions and not dry_run:
        if output.interactive():
            return ask.yes(size)
        output.note(size)
        return True
    if as_json:
        output.json({**vars(estimate), "ops": [], "commits": [], "cost": None})
    elif estimate.sessions:
        output.say(size)
    else:
        output.note("Nothing is pending.")
    return False


def _print_prompt(request: str | None, as_json: bool) -> None:
    if as_json:
        output.json({"prompt": request})
    elif request:
        output.say(request)
    else:
        output.note("Nothing is pending.")
