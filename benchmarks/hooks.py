"""What a coding agent waits for: python -m benchmarks.hooks. Times are of whole processes."""

import json
import sys

from benchmarks.common import MDMEM, medians, run, scratch, table
from benchmarks.writing import facts, with_notes

TIGHTEST_LIMIT = 1.0  # seconds, at the end of a Codex session, unless its settings say more


def transcript(file, session, megabytes):
    """In Claude Code's shape. As in a real one, most of it is tool output."""
    said, size, lines = facts(400), 0, []
    while size < megabytes * 10**6:
        at = len(lines)
        role, content = (
            ("user", said[at % 400]),
            ("assistant", [{"type": "tool_use", "id": f"t{at}", "name": "Read", "input": {"file_path": "a.py"}}]),
            ("user", [{"type": "tool_result", "tool_use_id": f"t{at - 1}", "content": " ".join(said[:60])}]),
            ("assistant", [{"type": "text", "text": " ".join(said[at % 390 :][:6])}]),
        )[at % 4]
        record = {
            "type": role,
            "uuid": f"{session}-{at}",
            "parentUuid": f"{session}-{at - 1}" if at else None,
            "sessionId": session,
        }
        record |= {"timestamp": "2026-02-01T09:00:00.000Z", "message": {"role": role, "content": content}}
        lines.append(json.dumps(record, separators=(",", ":")) + "\n")
        size += len(lines[-1])
    file.write_text("".join(lines))
    return str(file)


def main():
    if sys.argv[1:]:
        sys.exit(__doc__)
    with scratch() as folder:
        project = folder / "project"
        memory = with_notes(project, 10_000)
        embedded = memory.index().semantic
        queries = [" ".join(fact.split()[:4]) for fact in facts(50)]

        def hook(event, number, **more):
            sent = json.dumps({"session_id": f"s{number}", "cwd": str(project), **more})
            return run([*MDMEM, "hook", event, "--agent", "claude"], sent)

        contenders = {
            "hook prompt": lambda n: hook("prompt", n, prompt=queries[n]),
            "hook action, with nothing to say": lambda n: hook("action", n, tool_input={"file_path": f"src/{n}.py"}),
            "recall --keyword": lambda n: run([*MDMEM, "-C", project, "recall", "--keyword", queries[n]]),
        }
        if embedded:
            contenders["recall, with embeddings"] = lambda n: run([*MDMEM, "-C", project, "recall", queries[n]])
        hook("action", 0, tool_input={})
        times = medians(contenders, 31) | medians({"hook start": lambda n: hook("start", n)}, 5)
        rows = [[name, f"{time:.3f}", f"{time / times['recall --keyword']:.2f}"] for name, time in times.items()]
        table(["On 10,000 notes", "Seconds", "Against recall --keyword"], rows)
        ends = {"end": lambda n: hook("end", n, transcript_path=transcript(folder / "t.jsonl", f"s{n}", 5))}
        end = medians(ends, 5)["end"]
        assert len(memory.sessions()) == 5, "a hook failed"
        print(f"hook end on a 5 MB transcript: {end:.3f} s, {end / TIGHTEST_LIMIT:.0%} of the tightest limit.")


if __name__ == "__main__":
    main()
