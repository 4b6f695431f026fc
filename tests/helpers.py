"""What tests do as a person would: run mdmem and git, and write files."""

import json
import re
import subprocess
import sys
from pathlib import Path

SESSION = "2026-07-02-1640-k3x9"
MDMEM = [sys.executable, "-m", "mdmem"]


def mdmem(*arguments, code=0, input="", **options):
    """Run the real command. `code=None` accepts any exit code."""
    done = subprocess.run(
        [*MDMEM, *map(str, arguments)], input=input, capture_output=True, encoding="utf-8", timeout=180, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def mdmem_json(*arguments, **options):
    return json.loads(mdmem(*arguments, "--json", **options).stdout)


def git(folder, *arguments):
    done = subprocess.run(["git", "-C", str(folder), *map(str, arguments)], capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def make_repository(folder):
    write(folder / "README.md", f"# {folder.name}\n")
    git(folder, "init", "-q", "-b", "main")
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    return folder


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_sound(*stores):
    """Git finds no fault, nothing uncommitted, and no lock left behind."""
    for store in stores:
        git(store, "fsck", "--strict", "--full")
        assert git(store, "status", "--porcelain") == ""
        assert not (store / ".git" / "index.lock").exists()


def converse(store, *turns, session=SESSION, time="2026-07-02T16:40:00+01:00"):
    """Write a transcript in the documented format. Turns alternate, starting with the user's.

    A turn is its words, or a pair of its words and an untrusted block.
    """
    lines = ["---", f"session: {session}", f"created: {time}", "agent: chat", "---"]
    for number, turn in enumerate(turns, 1):
        words, pasted = (turn, None) if isinstance(turn, str) else turn
        lines += ["", f"## {number} {'user' if number % 2 else 'assistant'} {time}", "", words]
        lines += ["", "```untrusted pasted", pasted, "```"] if pasted is not None else []
    write(store / "transcripts" / f"{session}.md", "\n".join(lines) + "\n")
    return session


def plan(*ops, session=SESSION, **rest):
    return json.dumps({"session": session, "ops": list(ops), **rest})


def add(text, quote=None, **rest):
    return {"op": "add", "text": text, "quote": quote or text, **rest}


def texts(notes):
    return sorted(note.text for note in notes)


def says(number, text):
    """True if the number stands in the text, and is not a part of a random id."""
    return bool(re.search(rf"(?<![0-9a-f]){number}(?![0-9a-f])", text))


def recalled(memory, query, **options):
    return "\n".join(hit.text for hit in memory.recall(query, **options).hits)
