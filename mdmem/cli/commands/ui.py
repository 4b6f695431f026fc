import threading
from contextlib import closing, suppress
from importlib.util import find_spec
from typing import Annotated

import typer

from mdmem.cli import output
from mdmem.cli.options import ApiBase, Model
from mdmem.errors import UsageError


def ui(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 takes any free one.")] = 0,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Listen here, such as for a phone on your own network.")
    ] = "127.0.0.1",
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    model: Model = None,
    api_base: ApiBase = None,
) -> None:
    """Chat beside your memory, in a browser.

    The address that it prints has a token in it, and nothing is served without that.

    Example: mdmem ui
    """
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise UsageError("The page needs the ui extra. Install mdmem again with [ui] after its path.")
    from mdmem.web.desk import Desk
    from mdmem.web.server import Server

    with closing(Desk(".", model, api_base, lambda message: output.note(message, "yellow"))) as desk:
        server = Server(desk, host, port)
        if not server.is_private:
            output.note(
                f"Warning: other machines can reach {host}, and nothing is encrypted. Whoever sees this address can "
                "read and change your memory and use your model, so do this only on a network that you trust.",
                "yellow",
            )
        if server.is_everywhere:
            output.note("On another device, put this machine's numeric address in place of the one below.")
        with suppress(KeyboardInterrupt):  # the usual way to end it
            output.say(server.address)
            output.note("Ctrl-C stops the page.")
            if output.interactive() and not no_open:
                _open_browser(server.address)
            server.serve_until_stopped()


def _open_browser(address: str) -> None:
    """Opens the address on a thread, since some browsers do not return until they are closed."""
    import webbrowser

    threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
