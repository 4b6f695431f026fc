"""The model of a learning benchmark: any that mdmem can use, or a file of answers.

With `--answers FILE`, each request that FILE (JSON, answers by the request's name) lacks is written to the folder
FILE.requests. Have anything answer those, add the answers, and run again until none is left.
"""

import json
import os
import shutil
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.common import new_project, scratch
from mdmem import Memory
from tests.scripted import ScriptedServer

SAID = "2026-07-02T16:40:00+00:00"


def add_options(parser):
    parser.add_argument("--model")
    parser.add_argument("--api-base")
    parser.add_argument("--answers", type=Path, metavar="FILE")


class Answers:
    """Answers the requests of one case after another, each known as CASE-NUMBER."""

    def __init__(self, file):
        self.case = ""
        self.missing = 0
        self._answers = json.loads(file.read_bytes()) if file and file.exists() else {}
        self._folder = file and file.with_name(f"{file.name}.requests")
        self._asked = Counter()

    def __call__(self, body):
        self._asked[self.case] += 1
        name = f"{self.case}-{self._asked[self.case]}"
        if name in self._answers:
            return json.dumps(self._answers[name], ensure_ascii=False)
        self.missing += 1
        self._folder.mkdir(exist_ok=True)
        (self._folder / f"{name}.txt").write_text("\n\n".join(part["content"] for part in body["messages"]), "utf-8")
        return ""


@contextmanager
def scripted(answer):
    """Sets a loopback server as the model, which gives each request's body to `answer`. Yields the model's name."""
    with ScriptedServer() as server:
        server.otherwise, server.judge = answer, None
        os.environ.update(server.env())
        try:
            yield os.environ["MDMEM_MODEL"]
        finally:
            for name in server.env():
                del os.environ[name]


@contextmanager
def opened(arguments, answer=None):
    """Yields a memory in a scratch home that shares the downloaded models, and the name of its model or None."""
    with Memory.open(model=arguments.model, notify=print) as memory:
        if arguments.model:
            memory.download()
        cache = Path(memory.status().shared).parent / "cache"
    with scratch() as folder, ExitStack() as stack:
        (folder / "home" / "cache").mkdir(parents=True)
        for name in ("models", "embeddings"):
            if (cache / name).is_dir():
                (folder / "home" / "cache" / name).symlink_to(cache / name)
        model = stack.enter_context(scripted(answer)) if answer else arguments.model
        yield stack.enter_context(new_project(folder / "project", model=model, api_base=arguments.api_base)), model


def start_case(memory, notes, turns, vouched=False):
    """Empties the stores, then writes the notes and one conversation. Returns the notes' ids.

    The `Memory` is kept, so that an embedded model loads once.
    """
    before = memory.status()
    for folder in (before.project, before.shared, Path(before.shared).with_name("backups")):
        shutil.rmtree(folder, ignore_errors=True)
    stores = {"project": Path(memory.init().path), "shared": Path(before.shared)}
    ids = [f"mem_{number:03}c0ffee0" for number in range(len(notes))]
    for id, note in zip(ids, notes, strict=True):
        _write(
            stores[note["scope"]] / "memory" / f"{id}.md",
            f"---\nid: {id}\ntype: {note['type']}\ncreated: 2026-06-01\n---\n{note['text']}\n",
        )
    lines = []
    for number, turn in enumerate(turns, 1):
        lines.append(f"## {number} {turn['role']} {SAID}\n\n{turn['text']}\n")
        lines += [f"````untrusted{'=vouched' * vouched} pasted\n{turn['pasted']}\n````\n"] if turn.get("pasted") else []
    _write(stores["project"] / "transcripts" / "conversation.md", "\n".join(lines))
    return ids


def _write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")
