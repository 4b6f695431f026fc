"""The terminal front end: parse, call `Memory`, show."""

import os
import sys


def main() -> None:
    sent = None
    if sys.argv[1:3] == ["hook", "action"] and len(sys.argv) in (3, 5) and sys.stdin and not sys.stdin.isatty():
        # This runs on every tool call of an agent, and mostly has nothing to say. Then nothing more is loaded.
        from mdmem.integrations import actions

        sent = sys.stdin.buffer.read()
        if sys.argv[3:4] in ([], ["--agent"]) and actions.is_known_to_be_silent(sent):
            os._exit(0)
    from mdmem.cli import entry

    entry.run(sent)
