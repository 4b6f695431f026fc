"""The detached process that learns from a conversation which has ended. A hook starts it, and does not wait."""

import os
import subprocess
import sys
from pathlib import Path


def start(folder: Path, ended: str) -> None:
    environment = {name: value for name, value in os.environ.items() if name != "MDMEM_AGENT"}
    detached = getattr(subprocess, "DETACHED_PROCESS", 0) | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, str(folder), ended],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
        start_new_session=True,
        creationflags=detached,
    )


def main(folder: str, ended: str) -> None:
    from mdmem.memory import Memory
    from mdmem.store import hook_log

    if hasattr(os, "fork") and os.fork():
        os._exit(0)  # an agent that ends all that its hook started then finds no child of the hook's
    try:
        with Memory.open(folder, surface="hook", notify=lambda _: None) as memory:
            memory._learn_unattended(ended)
    except Exception as error:
        hook_log.add("learning", error)


if __name__ == "__main__":
    main(*sys.argv[1:])
