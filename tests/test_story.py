"""The main job, end to end: say it once, be remembered by any model, change your mind, and take a change back."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import MODEL_CACHE
from tests.helpers import MDMEM, add, assert_sound, git, make_repository, recalled
from tests.scripted import KEY
from tests.terminal import CTRL_D, ENTER, Terminal

PREFERENCE = "I prefer short answers with the code first."
DECISION = "We decided to use Postgres for the orders database."
CHANGE = "Actually we decided to use SQLite for the orders database instead."
QUESTION = "Which database do we use for orders?"

SMALL_MODEL = "local/HuggingFaceTB/SmolLM2-360M-Instruct"
CHECKOUT = Path(__file__).parent.parent
# Taken before any test has a home of its own: the installer needs this machine's index settings and cache.
INSTALLER_ENVIRONMENT = dict(os.environ)


def run(command, *arguments, **options):
    done = subprocess.run([*command, *arguments], input="", capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def notes(command, *options):
    return {note["text"]: note for note in json.loads(run(command, "list", "--json", *options))["notes"]}


def assert_first_day_is_kept(command, farewell, project):
    assert {text: note["scope"] for text, note in notes(command).items()} == {PREFERENCE: "shared", DECISION: "project"}
    assert f"+ {PREFERENCE}" in farewell
    assert f"+ {DECISION}" in farewell
    assert git(project / ".mdmem", "rev-parse", "--short=7", "HEAD") in farewell


def assert_changed_then_undone(command, project, home):
    assert set(notes(command)) == {PREFERENCE, CHANGE}
    for reading in ("recall", "context"):
        now = run(command, reading, QUESTION)
        assert ("SQLite" in now, "Postgres" in now) == (True, False), now
    assert DECISION in notes(command, "--archived")
    assert DECISION in run(command, "log", "-p")

    run(command, "undo")
    assert set(notes(command)) == {PREFERENCE, DECISION}
    now = run(command, "context", QUESTION)
    assert ("SQLite" in now, "Postgres" in now) == (False, True), now

    assert_sound(project, project / ".mdmem", home / "shared")
    assert git(project, "rev-list", "--count", "HEAD") == "1"


@pytest.fixture
def other_project(tmp_path):
    return make_repository(tmp_path / "blog")


@pytest.fixture
def scripted_story(project, other_project, home, server, monkeypatch):
    monkeypatch.setenv("MDMEM_API_BASE", server.url)

    def tell(command):
        server.say("Noted.")
        server.say("Good choice.")
        ops = [add(PREFERENCE, type="preference", scope="shared"), add(DECISION, type="decision")]
        server.say(json.dumps({"ops": ops}))
        with Terminal("chat", command=command) as terminal:
            terminal.wait("1. local")
            terminal.answer("A number", "openai/scripted" + ENTER)
            terminal.say(PREFERENCE)
            terminal.say(DECISION)
            assert_first_day_is_kept(command, terminal.leave(), project)

        server.say("Hello.")
        run(command, "chat", QUESTION, cwd=other_project)
        assert (PREFERENCE in server.sent(), "Postgres" in server.sent()) == (True, False)

        server.say("We use Postgres for the orders database.")
        server.say("Noted.")
        change = {"op": "supersede", "target": notes(command)[DECISION]["id"], "text": CHANGE, "quote": CHANGE}
        server.say(json.dumps({"ops": [change]}))
        with Terminal("chat", command=command, env=server.env("anthropic")) as terminal:
            terminal.say(QUESTION)
            assert server.headers[-1]["x-api-key"] == KEY
            assert (PREFERENCE in server.sent(), DECISION in server.sent()) == (True, True)
            terminal.say(CHANGE)
            assert f"instead of: {DECISION}" in terminal.leave()
        assert_changed_then_undone(command, project, home)

    return tell


def test_the_story(scripted_story):
    scripted_story(MDMEM)


def test_a_reply_drawn_from_an_old_fact_goes_with_it(memory, model):
    old = memory.remember(DECISION)
    model.say("Postgres.")
    memory.chat(QUESTION)
    memory.remember(CHANGE, supersedes=old.id)
    assert "Postgres" not in recalled(memory, QUESTION)


@pytest.fixture
def kept_models(home):
    converted = Path(MODEL_CACHE).with_name("mdmem-test-models")
    converted.mkdir(parents=True, exist_ok=True)
    (home / "cache").mkdir(parents=True)
    (home / "cache" / "models").symlink_to(converted)
    run(MDMEM, "config", "window", "2048")  # which bounds a reply, should the model ramble


@pytest.mark.slow
def test_the_story_on_a_real_embedded_model(project, other_project, home, kept_models):
    with Terminal("chat", patience=900, online=True) as terminal:
        terminal.wait("1. local")
        terminal.answer("A number", SMALL_MODEL + ENTER)
        assert " · free" in terminal.say(f"{PREFERENCE} {DECISION}")
        assert_first_day_is_kept(MDMEM, terminal.leave(), project)

    here, there = (run(MDMEM, "context", QUESTION, cwd=folder) for folder in (project, other_project))
    assert (PREFERENCE in here, DECISION in here) == (True, True)
    assert (PREFERENCE in there, "Postgres" in there) == (True, False)

    with Terminal("chat", patience=900, online=True) as terminal:
        terminal.say(CHANGE)
        terminal.type(CTRL_D)
        terminal.wait(f"before: {DECISION}")
        terminal.answer("[y] yes", "y")
        terminal.finish()
    assert_changed_then_undone(MDMEM, project, home)


def uv(*arguments):
    return run([sys.executable, "-m", "uv"], *arguments, env=INSTALLER_ENVIRONMENT)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """One for both installs, so that the dependencies are fetched and compiled once."""
    folder = tmp_path_factory.mktemp("installed")
    uv("venv", "--python", sys.executable, folder)
    return folder


@pytest.fixture
def source(tmp_path):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path / "source"
    for name in ("mdmem", "scaffolds"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "hatch_build.py", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, folder)
    return make_repository(folder)


def files_in(folder):
    return {file.relative_to(folder) for file in folder.rglob("*") if file.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_story_when_installed(origin, source, environment, scripted_story, tmp_path, monkeypatch):
    package = f"git+{source.as_uri()}"
    if origin == "wheel":
        uv("build", "--out-dir", tmp_path / "dist", source)
        (package,) = (tmp_path / "dist").glob("*.whl")
    uv("pip", "install", "--python", environment, "--reinstall-package", "mdmem", package)
    shutil.rmtree(source)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)

    (installed,) = environment.glob("lib/*/site-packages/mdmem")
    assert files_in(installed / "scaffolds") == files_in(CHECKOUT / "scaffolds")
    scripted_story([environment / "bin" / "mdmem"])
