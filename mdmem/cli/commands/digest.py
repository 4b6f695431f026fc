from typing import Annotated

import typer

from mdmem.cli import ask, output, piped
from mdmem.cli.options import ApiBase, Json, Model
from mdmem.cli.progress import open_memory


def digest(
    file: Annotated[str, typer.Argument(metavar="FILE", help="An article or a retrospective; - reads stdin.")],
    source: Annotated[str | None, typer.Option(metavar="TEXT", help="Where it is from, such as its address.")] = None,
    model: Model = None,
    api_base: ApiBase = None,
    as_json: Json = False,
) -> None:
    """Have the model turn a text into a short document for context/. It waits for review first.

    Example: mdmem digest retro.md
    """
    from mdmem.documents.digest import MAX_BYTES

    article = piped.file_or_stdin(file, MAX_BYTES)
    with open_memory(model=model, api_base=api_base) as memory:
        ask.ensure_model(memory, consolidating=True)
        result = memory.digest(article, source=source or ("piped text" if file == "-" else file))
    if as_json:
        return output.json(result)
    output.say(result.text)
    return output.note(f"Held, as it is outside text. `mdmem review --accept {result.id}` files it.", "yellow")
