"""How importing grows with an export, and what it leaves for later commands. Linux and macOS.

    python -m benchmarks.importing [MEGABYTES]

The export is invented, in ChatGPT's shape, as one file in a zip. Times are of whole processes, and include
starting a second, bare Python that measures the memory.
"""

import json
import random
import resource
import statistics
import sys
import time
import zipfile

from benchmarks.common import MDMEM, new_project, peak_megabytes, scratch, table
from benchmarks.writing import facts

SENTENCES = facts(5000)
CAPTURE = (
    "import sys, pathlib, mdmem; from mdmem.importers.capture import capture;"
    "capture(mdmem.Memory.open()._workspace, pathlib.Path(sys.argv[1]))"
)


def words(chance, sentences):
    return " ".join(chance.choices(SENTENCES, k=sentences))


def conversation(chance, number):
    start, mapping, parent = 1.7e9 + 3600 * number, {}, None
    for at in range(2 * chance.randint(1, 15)):
        id, role = f"{chance.getrandbits(128):032x}", "assistant" if at % 2 else "user"
        text = "\n\n".join(words(chance, 4) for _ in range(5)) if at % 2 else words(chance, 2)
        message = {
            "id": id,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": start + 30 * at,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {"model_slug": "model", "citations": [], "finish_details": {"type": "stop"}},
            "recipient": "all",
        }
        mapping[id], parent = {"id": id, "message": message, "parent": parent, "children": []}, id
    return {
        "id": f"c{number}",
        "title": words(chance, 1),
        "create_time": start,
        "current_node": parent,
        "mapping": mapping,
    }


def export(path, megabytes):
    chance, number, size = random.Random(1), 0, 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w") as file,
    ):
        while size < megabytes * 1e6:
            size += file.write((b"," if number else b"[") + json.dumps(conversation(chance, number)).encode())
            number += 1
        file.write(b"]")
    return number


def live_transcript(path, megabytes):
    """As in real ones, tool results are most of the bytes."""
    chance, lines, size = random.Random(2), [], 0
    while size < megabytes * 1e6:
        step = [
            ("assistant", [{"type": "text", "text": words(chance, 3)}]),
            ("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "pytest -q"}}]),
            ("user", [{"type": "tool_result", "tool_use_id": "t", "content": words(chance, 60)}]),
        ]
        for role, content in [("user", words(chance, 2)), *step * 5]:
            ids = {"uuid": f"u{len(lines)}", "parentUuid": f"u{len(lines) - 1}", "timestamp": "2026-02-01T09:00:00Z"}
            lines.append(json.dumps({"type": role, "message": {"role": role, "content": content}, **ids}) + "\n")
            size += len(lines[-1])
    path.write_text("".join(lines))


def measured(command, folder):
    """Wall seconds, processor seconds and peak megabytes."""
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = peak_megabytes(command, cwd=folder)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak


def growth(folder, largest):
    """Returns the project that has the largest export in it."""
    rows = []
    for megabytes in (largest / 8, largest / 2, largest):
        project = folder / f"project-{megabytes}"
        new_project(project)
        count = export(folder / "export.zip", megabytes)
        wall, processor, peak = measured([*MDMEM, "import", folder / "export.zip"], project)
        rate = f"{1000 * processor / megabytes:.0f}"
        rows.append([f"{megabytes:g} MB", f"{count:,}", f"{wall:.1f}", f"{processor:.1f}", rate, f"{peak:.0f}"])
    table(["Export", "Conversations", "Wall s", "CPU s", "CPU ms per MB", "Peak MB"], rows)
    return project


def time_next_commands(full, empty):
    rows = []
    for arguments in ([], ["consolidate"], ["context", SENTENCES[0]]):
        seconds = (measured([*MDMEM, *arguments], project)[1] for project in (full, empty))
        rows.append([" ".join(["mdmem", *arguments[:1]]), *(f"{duration:.2f}" for duration in seconds)])
    table(["The next command", "CPU s", "CPU s in an empty store"], rows)


def capturing(project, transcript):
    def capture(_):
        for old in project.glob(".mdmem/transcripts/*.md"):
            old.unlink()
        return measured([sys.executable, "-c", CAPTURE, transcript], project)

    live_transcript(transcript, 5)
    wall, processor, _ = map(statistics.median, zip(*map(capture, range(7)), strict=True))
    table(["Process", "Wall s", "CPU s"], [["Capturing a 5 MB transcript", f"{wall:.2f}", f"{processor:.2f}"]])


if __name__ == "__main__":
    with scratch() as folder:
        full = growth(folder, float(sys.argv[1]) if sys.argv[1:] else 200)
        new_project(folder / "empty")
        time_next_commands(full, folder / "empty")
        capturing(folder / "empty", folder / "live.jsonl")
