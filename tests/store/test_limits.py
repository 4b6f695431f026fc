"""Each limit takes what reaches it, and refuses what passes it without reading it all."""

import subprocess
import tracemalloc
from contextlib import contextmanager, suppress

import pytest

from mdmem import Memory, disk
from mdmem.errors import Refused
from tests.helpers import MDMEM, add, assert_sound, converse, git, mdmem, mdmem_json, plan, recalled, texts, write

KB, MB = 2**10, 2**20
KILN = "The kiln fires at nine."


@contextmanager
def within(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def sparse(path, size):
    with write(path, "Walnut.\n").open("ab") as file:
        file.truncate(size)
    return path


def prose(size):
    return ("Walnut oil. " * (size // 12 + 1))[: size - 1] + "."


def test_a_note_has_up_to_4000_characters(memory, store):
    assert memory.remember(prose(4000)).status == "added"
    with pytest.raises(Refused, match=r"4,000 characters.*context/"):
        memory.remember(prose(4001))
    converse(store, prose(4001), "Noted.")
    (op,) = memory.consolidate(plan=plan(add(prose(4001), "Walnut oil"))).ops
    assert (op.status, "4,000" in op.reason) == ("rejected", True)
    assert len(memory.list()) == 1


def test_a_note_file_has_up_to_1_mb(memory, store, notices):
    write(store / "memory" / "fits.md", prose(MB))
    big = write(store / "memory" / "big.md", prose(MB + 1))
    assert [len(note.text) for note in memory.list()] == [MB]
    assert notices == [f"{big}: it is larger than 1,024 KB; move it to context/."]


def test_a_huge_pinned_note_does_not_swell_what_is_loaded(memory, store):
    file = write(store / "memory" / "pasted.md", f"---\npinned: true\n---\n{prose(400 * KB)}")
    memory.remember(KILN)
    context = memory.context("walnut oil")
    assert context.tokens <= 2500
    assert KILN in context.text
    assert "search memory" in context.text
    assert file.read_text().endswith(prose(400 * KB))


def test_a_file_has_up_to_32_mb(tmp_path):
    assert len(disk.read_bytes(sparse(tmp_path / "fits", 32 * MB))) == 32 * MB
    with within(MB), pytest.raises(Refused, match=r"big: it is larger than 32 MB; split it"):
        disk.read_text(sparse(tmp_path / "big", 32 * MB + 1))


@pytest.mark.parametrize(
    "path", ["memory/big.md", "context/big.md", "transcripts/big.md", "handoff.md", "../AGENTS.md"]
)
def test_a_larger_file_is_named_and_passed_over_unread(memory, store, notices, path):
    memory.remember("Glaze comes from Leeds.")
    memory.context("glaze")
    file = sparse(store / path, 200 * MB)
    with within(8 * MB):
        memory.remember(KILN)
        assert KILN in memory.context("kiln").text
        assert recalled(memory, "kiln") == KILN
    assert any(file.stem in notice and "larger than 32 MB" in notice for notice in notices)
    assert file.stat().st_size == 200 * MB
    assert "big.md" not in git(store, "ls-files")


def nested(levels):
    return f"deep: {'[' * (levels - 1)}x{']' * (levels - 1)}\n"


def padded(size):
    return f"padding: {'x' * (size - 10)}\n"


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (nested(20), None),
        (nested(21), "deeper than 20"),
        (nested(100_000), "nest"),
        (padded(256 * KB), None),
        (padded(256 * KB + 1), "longer than 256 KB"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30)), "alias"),
    ],
    ids=["20 deep", "21 deep", "100,000 deep", "256 KB", "over 256 KB", "a billion laughs"],
)
def test_a_header_has_up_to_256_kb_and_20_levels(home, notices, header, cause):
    write(home / "shared" / "memory" / "kiln.md", f"---\n{header}---\n{KILN}")
    memory = Memory.open(notify=notices.append)
    with within(24 * MB):
        assert texts(memory.list()) == [KILN]
    assert [cause in notice and "kiln.md" in notice for notice in notices] == ([True] if cause else [])
    if cause:
        write(home / "config.yaml", header)
        with pytest.raises(Refused, match=cause):
            Memory.open()


def test_an_attachment_has_up_to_8_mb(memory, store, model, tmp_path):
    model.say("Walnuts.")
    session = memory.chat("", attachments={"log": prose(8 * MB)}).session
    assert (store / "transcripts" / f"{session}.md").stat().st_size > 8 * MB
    with pytest.raises(Refused, match="over 8 MB"):
        memory.chat("And these?", attachments={"one": prose(4 * MB), "two": prose(4 * MB)})
    assert "larger than 8 MB" in mdmem("chat", "Read it", "-f", sparse(tmp_path / "big", 200 * MB), code=3).stderr
    assert (len(model.requests), len(memory.sessions())) == (1, 1)


@pytest.mark.parametrize(
    ("command", "limit"), [("chat -f -", 8 * MB), ("consolidate --apply -", 2 * MB), ("remember -", 256 * KB)]
)
def test_a_pipe_that_never_ends_is_read_no_further_than_the_limit(memory, command, limit):
    pipe, sent = subprocess.PIPE, 0
    with subprocess.Popen([*MDMEM, *command.split()], stdin=pipe, stderr=pipe, bufsize=0) as process:
        with suppress(OSError):
            while sent < 100 * MB:
                sent += process.stdin.write(b"walnut \n" * 8192)
        process.stdin.close()
        assert f"larger than {disk.size_of(limit)}" in process.stderr.read().decode()
    assert process.returncode == 3
    assert limit - 64 * KB <= sent < limit + 2 * MB


def test_a_plan_has_up_to_2_mb_and_500_operations(memory, store, tmp_path):
    converse(store, KILN, "Noted.")
    too_big = write(tmp_path / "big.json", plan(add(KILN)).ljust(2 * MB + 1))
    assert "larger than 2 MB" in mdmem("consolidate", "--apply", too_big, code=3).stderr
    for answer, cause in ((plan(*[add(KILN)] * 501), "at most 500"), ('{"ops": ' + "[" * 100_000, "nests too deeply")):
        with pytest.raises(Refused, match=cause):
            memory.consolidate(plan=answer)
    assert memory.sessions()[0].pending
    done = mdmem_json("consolidate", "--apply", write(tmp_path / "fits.json", plan(*[add(KILN)] * 500).ljust(2 * MB)))
    assert (len(done["ops"]), texts(memory.list())) == (500, [KILN])
    assert_sound(store)
