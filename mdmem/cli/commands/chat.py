import sys
from typing import TYPE_CHECKING, Annotated

import typer

from mdmem.cli import ask, output, piped, show
from mdmem.cli.learning import learn
from mdmem.cli.options import ApiBase, Json, Model
from mdmem.cli.progress import open_memory
from mdmem.errors import UsageError

if TYPE_CHECKING:
    from mdmem.chat.conversation import Conversation


def chat(
    message: Annotated[
        list[str] | None, typer.Argument(metavar="[MESSAGE]", help="One turn, instead of a conversation.")
    ] = None,
    files: Annotated[
        list[str] | None, typer.Option("--file", "-f", metavar="FILE", help="Attach a file; - is stdin.")
    ] = None,
    resume: Annotated[bool, typer.Option("--continue", "-c", help="Continue the last conversation.")] = False,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Continue this conversation.")] = None,
    consolidate: Annotated[
        bool | None,
        typer.Option(
            help="Learn from it at the end. By default a conversation does, and one turn does not.", show_default=False
        ),
    ] = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="What you pipe, attach or paste counts as your own words.")
    ] = False,
    model: Model = None,
    api_base: ApiBase = None,
    as_json: Json = False,
) -> None:
    """Talk to a model that has your memory.

    Piped text is an attachment, and the message too if there is none.

    Example: mdmem chat
    Example: git diff | mdmem chat "does this follow our conventions?"
    """
    from mdmem.chat.conversation import MAX_ATTACHMENT_BYTES as LIMIT

    talking = not message and sys.stdin.isatty()
    if talking and (as_json or not output.interactive()):
        raise UsageError("A conversation needs a terminal and has no JSON. Give a message for one turn.")
    attached = {"stdin" if name == "-" else name: piped.file_or_stdin(name, LIMIT) for name in files or ()}
    with open_memory(model=model, api_base=api_base, surface="chat") as memory:
        ask.ensure_model(memory)
        conversation = memory.conversation(session, resume=resume)
        if output.interactive():
            memory.download(embeddings=True)
        if talking:
            from mdmem.cli.repl.loop import Repl

            Repl(memory, conversation, attached, trust).run(learning=consolidate is not False)
            return
        conversation.warm()
        if "stdin" not in attached:
            text = piped.beside_a_message(LIMIT) if message else piped.read(LIMIT)
            if text.strip():
                attached["stdin"] = text
        _one_turn(conversation, " ".join(message or ()), attached, trust, as_json)
        if consolidate:
            learn(memory, conversation.session, lambda result: show.learned(result, stream=sys.stderr))
        elif not as_json:
            show.waiting(len(memory.review()))


def _one_turn(conversation: "Conversation", message: str, attached: dict[str, str], trust: bool, as_json: bool) -> None:
    if as_json:
        return output.json(conversation.send(message, attachments=attached, trust=trust))
    from mdmem.cli import streaming

    approve = ask.approve if output.interactive() else None
    with streaming.reply() as on_text:
        answer = conversation.send(message, attachments=attached, trust=trust, on_text=on_text, approve=approve)
    return show.usage(answer)


def sessions(as_json: Json = False) -> None:
    """List the conversations kept here, newest first. `chat --session ID` or /resume goes on with one.

    Example: mdmem sessions
    """
    with open_memory() as memory:
        found = memory.sessions()[::-1]
    if as_json:
        return output.json({"sessions": [vars(talk) | {"pending": talk.pending} for talk in found]})
    return show.conversations(found) if found else output.note("There are no conversations here yet.")
