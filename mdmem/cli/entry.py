"""Running the command line: global options, and turning a failure into a line and an exit code."""

import gc
import os
import sys

from mdmem.cli import output, shortcut
from mdmem.errors import MdmemError, UsageError


def run(sent: bytes | None = None) -> None:
    """Runs the command line. `sent` is a hook's input, if that has been read already."""
    output.prepare()
    gc.set_threshold(100_000)  # commands make many small objects and few cycles
    if shortcut.is_hook(sys.argv[1:]):
        return _hook(sent)
    try:
        arguments = _without_global_options(sys.argv[1:])
        if shortcut.run(arguments):
            os._exit(0)  # all is written and closed, and tidying up would take a tenth as long again
        from mdmem.cli.app import app

        app(arguments, prog_name="mdmem")
    except MdmemError as error:
        output.error(str(error))
        sys.unraisablehook = lambda _: None  # a file that a full disk left open fails once more as it is collected
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        output.note("Interrupted.")
        sys.exit(130)
    except Exception as error:
        if os.environ.get("MDMEM_DEBUG"):
            raise
        output.error(f"This is a bug in mdmem ({type(error).__name__}: {error}). MDMEM_DEBUG=1 shows where.")
        sys.exit(70)


def _hook(sent: bytes | None) -> None:
    """Runs a hook and exits with 0, even on a usage error: another code would reject the person's prompt."""
    from mdmem.integrations import hooks

    try:
        arguments = _without_global_options(sys.argv[1:])
        arguments.remove("hook")
        shortcut.hook(arguments, sent)
    except (Exception, KeyboardInterrupt) as error:
        hooks.failed("", error)
    os._exit(0)  # all is written and closed, and the person's prompt need not wait for Python to tidy up


def _without_global_options(arguments: list[str]) -> list[str]:
    """Applies `-C` and `--agent`, before the command or after it, and returns the other arguments."""
    rest: list[str] = []
    words = iter(arguments)
    for word in words:
        name, joined, value = word.partition("=")
        if word == "--":
            rest += [word, *words]
        elif name in ("-C", "--agent"):
            value = value if joined else next(words, "")
            if not value:
                raise UsageError(f"{name} needs a value.")
            _apply_global_option(name, value)
        else:
            rest.append(word)
    return rest


def _apply_global_option(name: str, value: str) -> None:
    if name == "--agent":
        os.environ["MDMEM_AGENT"] = value
        return
    try:
        os.chdir(os.path.expanduser(value))
        os.environ.pop("CLAUDE_PROJECT_DIR", None)  # which `hook` and `mcp` would prefer to the working folder
    except OSError as error:
        raise UsageError(f"Cannot start in {value}: {error.strerror}. Give -C a folder.") from error
