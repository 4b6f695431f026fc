"""The rules of Windows and macOS, git's newer formats and missing wheels, each imposed here."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hatchling.metadata.core import ProjectMetadata
from hatchling.plugin.manager import PluginManager

from mdmem import disk
from mdmem.cli.ask import words_of_command
from mdmem.errors import Refused
from mdmem.store import program
from tests.helpers import git, mdmem, texts, write
from tests.terminal import Terminal


def test_purge_does_not_claim_success_while_a_pack_has_the_words(memory, store):
    note = memory.remember("The walnut is in the drawer.")
    git(store, "repack", "-a", "-d")
    keep = write(next(store.glob(".git/objects/pack/*.pack")).with_suffix(".keep"), "")
    with pytest.raises(Refused, match="not erased yet"):
        memory.forget(note.id, purge=True)
    keep.unlink()
    memory.forget(note.id, purge=True)
    assert "walnut" not in str(
        subprocess.check_output(["git", "-C", store, "cat-file", "--batch-all-objects", "--batch"])
    )


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_purge_deletes_nothing_that_is_read_only_or_open(memory, store, home, monkeypatch):
    note = memory.remember("The walnut is in the drawer.")
    for folder in (store, *home.glob("backups/*")):
        git(folder, "repack", "-a", "-d")
    unlink, run = os.unlink, program.run

    def unless_read_only(path, **where):
        if not os.stat(path, **where).st_mode & 0o200:
            raise PermissionError(13, "Access is denied")
        unlink(path, **where)

    def with_no_pack_open(folder, *arguments, **options):
        assert "-a" not in arguments or str(store / ".git/objects") not in Path("/proc/self/maps").read_text()
        return run(folder, *arguments, **options)

    monkeypatch.setattr(os, "unlink", unless_read_only)
    monkeypatch.setattr(program, "run", with_no_pack_open)
    memory.forget(note.id, purge=True)
    assert not memory.list() and not list(home.glob("backups/*/damaged-*"))


def test_a_pipe_gets_utf_8_whatever_the_code_page(memory, monkeypatch):
    memory.remember("Печь стоит в café.")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "Печь стоит в café." in mdmem("list").stdout


def test_a_replace_waits_for_a_reader_to_let_go(tmp_path, monkeypatch):
    replace, refusals = os.replace, [PermissionError(13, "Access is denied")] * 2

    def while_open(*paths):
        if refusals:
            raise refusals.pop()
        replace(*paths)

    monkeypatch.setattr(os, "replace", while_open)
    disk.write(tmp_path / "a", b"new")
    assert (tmp_path / "a").read_bytes() == b"new"


@pytest.mark.parametrize("renamed", ["context/plans/Shop.md", "context/Plans/shop.md"])
def test_a_rename_of_case_alone_commits_one_name(memory, store, monkeypatch, renamed):
    file = write(store / "context/plans/shop.md", "Open in May.\n")
    memory.remember("One.")
    os.renames(file, store / renamed)
    lexists = os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: lexists(path) or Path(path) == file)
    memory.remember("Two.")
    assert git(store, "ls-files", ":(icase)context/plans").split() == [renamed]


def test_a_hook_reads_past_two_boms(memory, project):
    memory.remember("The kiln fires at nine.")
    sent = "\ufeff\ufeff" + json.dumps({"conversation_id": "c", "workspace_roots": [str(project)]})
    assert "kiln" in mdmem("hook", "start", "--agent", "cursor", input=sent).stdout


def test_a_quoted_editor_on_windows():
    assert words_of_command(r'"C:\Program Files\Code\code.exe" -w', True) == [r"C:\Program Files\Code\code.exe", "-w"]


def test_a_reftable_store_is_refused_and_left_as_it_is(memory, store):
    (store / ".git/mdmem/id").unlink()
    settings = "[core]\n\trepositoryformatversion = 1\n[extensions]\n\trefstorage = reftable\n"
    write(store / ".git/config", settings)
    assert "--ref-format=files" in mdmem("init", code=3).stderr
    mdmem("doctor", "--fix", code=None)
    assert (store / ".git/config").read_text() == settings


def test_a_sha_256_store_is_refused_with_a_command_that_converts_it(project):
    write(project / ".mdmem/mdmem.yaml", "format: 1\n")
    write(project / ".mdmem/memory/kiln.md", "The kiln fires at nine.\n")
    for command in (("init", "-b", "mdmem", "--object-format=sha256"), ("add", "."), ("commit", "-m", "Long ago")):
        git(project / ".mdmem", *command)
    command = re.search("`(b=.*?)`", mdmem("init", code=3).stderr)[1]
    subprocess.run(command, shell=True, cwd=project / ".mdmem", check=True, capture_output=True)
    shutil.rmtree(project / ".mdmem/.git-sha256")
    mdmem("init")
    assert "Long ago" in mdmem("log").stdout and not git(project, "status", "--porcelain")


def test_a_sha_256_remote_is_named_as_the_cause(memory, tmp_path):
    git(tmp_path, "init", "--bare", "--object-format=sha256", "remote.git")
    assert "SHA-256" in mdmem("sync", "--remote", tmp_path / "remote.git", code=3).stderr


def test_it_runs_without_the_parts_that_may_have_no_wheel(memory):
    memory.remember("The kilns are firing.")
    absent = "import sys; sys.modules.update(dict.fromkeys(['onnxruntime', 'xllamacpp', 'Stemmer']))"

    def run(*arguments):
        command = [sys.executable, "-c", f"{absent}; from mdmem.cli import main; main()", *arguments]
        return subprocess.run(command, capture_output=True, text=True, input="")

    assert "firing" in run("recall", "kiln fire").stdout
    assert "no llama.cpp" in run("chat", "--model", "local", "Hello").stderr and texts(memory.list())


def test_litellm_is_not_loaded_on_a_stack_as_small_as_musls():
    code = (
        "import threading; threading.stack_size(128 << 10); from mdmem.llm import loading\n"
        "threading.Thread.start = lambda _: print(threading.stack_size()); loading.warm()"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) >= 1 << 20


def test_a_model_that_this_install_cannot_run_is_not_offered(project):
    absent = "import sys; sys.modules['xllamacpp'] = None; from mdmem.cli import main; main()"
    with Terminal("chat", command=[sys.executable, "-c", absent]) as terminal:
        assert "no embedded model" in terminal.finish(code=4)


def test_a_backup_of_a_long_history_keeps_differences(memory, store, home):
    page = [f"Line {number} is {os.urandom(16).hex()}" for number in range(2000)]
    for number in range(30):
        write(store / "context/long.md", "\n".join([*page, str(number)]))
        git(store, "add", ".")
        git(store, "commit", "-m", "Edit")
    memory.remember("One more.")
    assert sum(file.stat().st_size for file in home.glob("backups/*/.git/objects/*/*")) < 4 * len("".join(page))


@pytest.mark.parametrize(
    ("platform", "has_engines"), [("musllinux_1_2_x86_64", False), ("manylinux_2_28_x86_64", True)]
)
def test_an_install_asks_for_no_engine_that_lacks_a_wheel(monkeypatch, platform, has_engines):
    monkeypatch.setattr("packaging.tags.platform_tags", lambda: [platform, "linux_x86_64"])
    needed = ProjectMetadata(str(Path(__file__).parents[2]), PluginManager()).core.dependencies_complex.values()
    names = {requirement.name for requirement in needed}
    assert ("litellm" in names, "onnxruntime" in names, "xllamacpp" in names) == (True, has_engines, has_engines)
