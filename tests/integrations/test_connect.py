import json
import os
import random
import shlex
import stat
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from mdmem import Memory, Refused, StoreError, UsageError, disk
from mdmem.integrations.connect import program, run
from mdmem.integrations.connect.json_text import JsonText
from mdmem.integrations.connect.tools import NAMES
from tests.helpers import git, mdmem, mdmem_json, write

CLAUDE, CODEX, GEMINI = ".claude/settings.json", ".codex/config.toml", ".gemini/settings.json"
THEIRS = {"type": "command", "command": "./greet.sh"}
SECRET = "plainwordsnoscannerwouldflag"
posix = pytest.mark.skipif(os.name == "nt", reason="needs links, modes and sh")


@pytest.fixture(autouse=True)
def on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Not a repository, so no store is made."""
    (tmp_path / "plain").mkdir()
    monkeypatch.chdir(tmp_path / "plain")
    return tmp_path / "plain"


def connect(tool, notices=None, **options):
    return run.connect(tool, notify=[].append if notices is None else notices.append, **options)


def load(path):
    text = path.read_bytes().decode("utf-8-sig")
    return tomllib.loads(text) if path.suffix == ".toml" else JsonText(text).data


def commands(path, event):
    return [hook["command"] for group in load(path)["hooks"][event] for hook in group.get("hooks", [group])]


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_claude_gets_the_server_the_hooks_and_a_store(project, home, monkeypatch):
    monkeypatch.chdir(write(project / "src" / "main.py", "").parent)
    done = mdmem("connect", "claude")
    assert json.loads((project / ".mcp.json").read_text())["mcpServers"]["mdmem"] == {
        "type": "stdio",
        "command": "mdmem",
        "args": ["mcp", "--agent", "claude"],
        "env": {"MDMEM_HOME": str(home)},
    }
    events = {"SessionStart": "start", "UserPromptSubmit": "prompt", "PreCompact": "end", "SessionEnd": "end"}
    for event, ours in events.items():
        assert commands(project / CLAUDE, event) == [f"mdmem hook {ours} --agent claude"]
    assert "+ hooks.SessionStart: mdmem hook start" in done.stdout and "approve the mdmem server" in done.stdout
    assert "Made this project's memory" in done.stderr and (project / ".mdmem" / "mdmem.yaml").exists()
    again = mdmem_json("connect", "claude")
    assert [file["status"] for file in again["files"]] == ["unchanged"] * 2 and again["store"] is None


def test_each_tool_gets_its_own_shape_and_units(folder):
    for tool in ("codex", "gemini", "cursor"):
        connect(tool)
    codex, gemini, cursor = load(folder / CODEX), load(folder / GEMINI), load(folder / ".cursor/hooks.json")
    assert codex["mcp_servers"]["mdmem"]["args"] == ["mcp", "--agent", "codex"]
    assert codex["hooks"]["SessionEnd"] == [
        {"hooks": [{"type": "command", "command": "mdmem hook end --agent codex", "timeout": 3}]}
    ]
    assert list(gemini["hooks"]) == ["SessionStart", "BeforeAgent", "AfterTool", "PreCompress", "SessionEnd"]
    assert gemini["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 10_000
    assert cursor["version"] == 1 and list(cursor["hooks"]) == ["sessionStart", "preCompact", "sessionEnd"]
    assert cursor["hooks"]["sessionStart"] == [{"command": "mdmem hook start --agent cursor", "timeout": 15}]
    assert load(folder / ".cursor/mcp.json")["mcpServers"]["mdmem"]["args"][:3] == ["-C", "${workspaceFolder}", "mcp"]


@pytest.mark.parametrize("tool", NAMES)
def test_looking_and_removing_leave_no_trace(project, tool):
    before = snapshot(project)
    looked = connect(tool, dry_run=True)
    assert all(file.status == "created" and file.diff for file in looked.files)
    assert {file.status for file in connect(tool, remove=True).files} == {"unchanged"}
    assert snapshot(project) == before
    assert connect(tool).files == looked.files
    assert {file.status for file in connect(tool, remove=True).files} == {"deleted"}
    assert sorted(os.listdir(project)) == [".git", ".mdmem", "README.md"]


COMMENTED = """\
// mine
{
\t"theme": "dark", // not "light", /* really */
\t"url": "https://example.invalid/\\u00e9é",
\t"mcpServers": {
\t\t"other": {"command": "x", "env": {"K": 1.50}}, /* one day: more */
\t},
\t"hooks": {
\t\t"SessionStart": [
\t\t\t{"hooks": [{"type": "command", "command": "./greet.sh"}]} // theirs
\t\t],
\t\t"SessionEnd": [
\t\t\t// none yet
\t\t],
\t},
}
"""
SCATTERED = """\
# mine
notes = '''
[mcp_servers.mdmem]
'''
[[hooks.SessionStart]]  # theirs
[[hooks.SessionStart.hooks]]
command = "./greet.sh"

[mcp_servers."other.one"]
args = [
  ["nested"],  # kept
]
[[hooks.Stop]]
[profiles.fast]
[[hooks.SessionStart]]
matcher = 'resume'
hooks = []
# the end
"""
ORIGINALS = [
    *[("gemini", GEMINI, text) for text in (COMMENTED, "\ufeff" + COMMENTED.replace("\n", "\r\n"))],
    *[("gemini", GEMINI, text) for text in ("", "{}", "{ }\n", "{\n}\n", "// only this", '{"a":1}', '{"a":1 // b\n}')],
    ("gemini", GEMINI, '{\n    "mcpServers": {},\n    "a": [1],\n    "hooks": {"SessionEnd": [ ]}\n}'),
    ("cursor", ".cursor/hooks.json", '{"version": 1, "hooks": {}}'),
    ("cursor", ".cursor/hooks.json", '{"hooks": {"sessionStart": [{"command": "./greet.sh"}]}}'),
    *[("codex", CODEX, text) for text in (SCATTERED, "\ufeff" + SCATTERED.replace("\n", "\r\n"), "", "a = 1 # b")],
    ("codex", CODEX, "[mcp_servers] # none\n\n[hooks]\n\n\n"),
    ("codex", CODEX, 'mcp_servers.other.command = "x"\n'),
    ("codex", CODEX, 'mcp_servers = { other = { command = "x" } } # inline\nhooks = {}\n'),
    ("codex", CODEX, '[hooks]\nSessionStart = [\n  { hooks = [{ command = "./greet.sh" }] }, # theirs\n]\n'),
    *[("agents-md", "AGENTS.md", text) for text in ("", "# Rules", "# Rules\n\n\n", "\ufeff# Rules\r\nTabs.  \r\n")],
    ("agents-md", "AGENTS.md", "Keep `<!-- mdmem:start -->` and `<!-- mdmem:end -->`.\n<!-- mdmem:start -->\nMine.\n"),
    ("agents-md", "AGENTS.md", "So:\n\n````md\n```\n<!-- mdmem:start -->\nAn example.\n<!-- mdmem:end -->\n````\n"),
    ("agents-md", "AGENTS.md", "~~~\r\n<!-- mdmem:start -->\r\nAn example.\r\n<!-- mdmem:end -->\r\n~~~\r\n"),
    ("agents-md", "AGENTS.md", "Café\n".encode("cp1252")),
]


@pytest.mark.parametrize(("tool", "name", "original"), ORIGINALS, ids=range(len(ORIGINALS)))
def test_connecting_only_adds_and_removing_gives_back_the_bytes(folder, tool, name, original):
    file = write(folder / name, original)
    before = file.read_bytes()
    connect(tool)
    after = file.read_bytes()
    remaining = iter(after)
    assert all(byte in remaining for byte in before.replace(b" ", b""))
    assert b"\r\n" not in before or after.count(b"\n") == after.count(b"\r\n")
    if tool != "agents-md":
        assert commands(file, "sessionEnd" if tool == "cursor" else "SessionEnd") == [f"mdmem hook end --agent {tool}"]
    assert {change.status for change in connect(tool).files} == {"unchanged"} and file.read_bytes() == after
    connect(tool, remove=True)
    assert file.read_bytes() == before


@pytest.mark.parametrize(("tool", "name", "original"), [("gemini", GEMINI, COMMENTED), ("codex", CODEX, SCATTERED)])
def test_what_the_person_changed_in_between_is_kept(folder, tool, name, original):
    file = write(folder / name, original)
    connect(tool)
    assert commands(file, "SessionStart")[0] == "./greet.sh"
    write(file, file.read_bytes().replace(b"mine", b"mine, edited"))
    connect(tool, remove=True)
    assert file.read_text("utf-8") == original.replace("mine", "mine, edited")


@pytest.mark.parametrize("indent", [2, 4, "\t", None])
def test_additions_follow_the_files_layout(folder, indent):
    file = write(folder / GEMINI, json.dumps({"hooks": {"SessionStart": [{"hooks": [THEIRS]}]}}, indent=indent))
    connect("gemini")
    assert file.read_text() == json.dumps(json.loads(file.read_text()), indent=indent)


def test_json_edits_survive_any_spacing_and_comments():
    chance = random.Random(5)
    gaps = ["", "", " ", "\n", "\n  ", " // c,\n", "/* c] */", "\n/* c */ "]
    for _ in range(300):
        tokens = f'{{ "a" : [ 1 , 2 {chance.choice(",  ")} ] , "b" : {{ }} {chance.choice(",  ")} }}'.split()
        text = "".join(token + chance.choice(gaps) for token in tokens)
        document = JsonText(text)
        document.put(("a", 2), 3)
        document.put(("b", "c", 0), 4)
        document.put(("d",), 5)
        document.delete(("a", gone := chance.randrange(3)))
        document.delete(("d",))
        assert document.data == {"a": [n for n in (1, 2, 3) if n != gone + 1], "b": {"c": [4]}}, text
        assert document.text.count(" c") == text.count(" c"), text


def test_outdated_json_entries_are_updated_where_they_stand(folder, monkeypatch):
    monkeypatch.delenv("MDMEM_HOME")
    old = {"command": "'/old place/python' -m mdmem hook start", "statusMessage": "Recalling"}
    piped = {"command": "mdmem hook end --agent gemini | tee log"}
    server = {"command": "/old/mdmem", "args": ["mcp"], "trust": True, "env": {"MDMEM_HOME": "/old", "K": SECRET}}
    hooks = {
        "SessionStart": [{"matcher": "startup", "hooks": [old]}, {"hooks": [THEIRS, old]}],
        "SessionEnd": [{"hooks": [piped]}],
    }
    file = write(folder / GEMINI, json.dumps({"mcpServers": {"mdmem": server}, "hooks": hooks}))
    diff = connect("gemini").files[0].diff
    assert "- mcpServers.mdmem: /old/mdmem mcp" in diff and "+ mcpServers.mdmem: mdmem mcp --agent gemini" in diff
    server |= {"command": "mdmem", "args": ["mcp", "--agent", "gemini"], "env": {"K": SECRET}}
    new = {**old, "type": "command", "command": "mdmem hook start --agent gemini", "timeout": 15_000}
    assert load(file)["mcpServers"] == {"mdmem": server}
    assert load(file)["hooks"]["SessionStart"] == [{"hooks": [new]}, {"hooks": [THEIRS]}]
    assert SECRET not in repr([diff, connect("gemini", remove=True)])
    assert load(file) == {"hooks": {"SessionStart": [{"hooks": [THEIRS]}], "SessionEnd": [{"hooks": [piped]}]}}


@pytest.mark.parametrize(
    "server",
    [
        '[mcp_servers.mdmem]\ncommand = "/old/mdmem" # mine\n',
        '[mcp_servers.mdmem]\ncommand = "/old/mdmem" # mine\n[mcp_servers.mdmem.env]\nK = "v"\n',
        '[mcp_servers]\nmdmem = { command = "/old/mdmem", env = { MDMEM_HOME = "/old" } } # mine\n',
        'mcp_servers.mdmem.command = "/old/mdmem" # mine\n',
    ],
)
def test_outdated_toml_entries_are_updated_however_they_are_written(folder, home, server):
    hook = '[[hooks.SessionEnd]]\nmatcher = "x"\n[[hooks.SessionEnd.hooks]]\ncommand = "/old/mdmem hook end"\n'
    file = write(folder / CODEX, f"{server}{hook}[after]\nk = 1\n")
    connect("codex")
    ours = load(file)["mcp_servers"]["mdmem"]
    assert (ours["command"], ours["args"][0], ours["env"]["MDMEM_HOME"]) == ("mdmem", "mcp", str(home))
    assert load(file)["hooks"]["SessionEnd"] == [
        {"hooks": [{"type": "command", "command": "mdmem hook end --agent codex", "timeout": 3}]}
    ]
    assert "# mine" in file.read_text()
    connect("codex", remove=True)
    assert {key: value for key, value in load(file).items() if value} == {"after": {"k": 1}}


def test_codex_hooks_join_those_in_its_hooks_file(folder):
    connect("codex")
    original = json.dumps({"hooks": {"SessionStart": [{"hooks": [THEIRS]}]}})
    hooks = write(folder / ".codex/hooks.json", original)
    connect("codex")
    assert commands(hooks, "SessionStart") == ["./greet.sh", "mdmem hook start --agent codex"]
    assert "hooks" not in load(folder / CODEX)
    connect("codex", remove=True)
    assert hooks.read_text() == original and not (folder / CODEX).exists()


def test_a_neighbouring_secret_is_neither_shown_nor_copied(folder, home):
    write(folder / GEMINI, json.dumps({"hooks": {}, "env": {"K": SECRET}, "mcpServers": {}}))
    shown = [connect("gemini", dry_run=True), connect("gemini")]
    [receipt] = (home / "state" / "connect").iterdir()
    assert SECRET not in receipt.read_text()
    assert SECRET not in repr([*shown, connect("gemini", remove=True)]) and not receipt.exists()


@pytest.mark.parametrize(
    ("tool", "name", "content"),
    [
        *[
            ("claude", CLAUDE, text)
            for text in ('{"a": ', '{"a": 1 "b": 2}', "[]", "{} x", "{,}", "/* open", "[" * 5000)
        ],
        *[("claude", CLAUDE, text) for text in ('{"hooks": []}', '{"hooks": null}', '{"hooks": {"PreCompact": {}}}')],
        ("claude", CLAUDE, '{"hooks": {}, "hooks": {}}'),
        ("claude", CLAUDE, "{}".encode("utf-16")),
        ("claude", f"{CLAUDE}/inside", ""),
        ("claude", ".claude", ""),
        ("claude", ".mcp.json", '{"mcpServers": {"mdmem": {"url": "https://example.invalid"}}}'),
        ("codex", CODEX, "[open"),
        ("codex", ".codex/hooks.json", "{"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_file_that_cannot_be_used_is_refused_and_nothing_changes(project, tool, name, content):
    write(project / name, content)
    before = snapshot(project)
    with pytest.raises(Refused, match=r"(settings|hooks|mcp)\.json|config\.toml"):
        connect(tool)
    assert snapshot(project) == before


def test_no_section_is_added_inside_an_open_fence(folder):
    file = write(folder / "AGENTS.md", "```sh\nmake\n")
    with pytest.raises(Refused, match="never closed"):
        connect("agents-md")
    assert file.read_text() == "```sh\nmake\n"


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize(
    ("tool", "name", "content"),
    [
        ("claude", CLAUDE, '{"disableAllHooks": true}'),
        ("claude", ".claude/settings.local.json", '{"disableAllHooks": true}'),
        ("claude", f"../home/{CLAUDE}", '{"disableAllHooks": true}'),
        ("codex", CODEX, "[features]\nhooks = false\n"),
        ("codex", f"../home/{CODEX}", "features.codex_hooks = false\n"),
        ("gemini", GEMINI, '{"hooksConfig": {"enabled": false}}'),
    ],
)
def test_hooks_that_are_switched_off_are_named(folder, notices, tool, name, content, user):
    file = write(folder / name, content).resolve()
    connect(tool, notices, user=user)
    assert [str(file) in notice for notice in notices if "switched off" in notice] == [True]


def test_a_nearer_switch_wins_and_a_broken_file_elsewhere_stops_nothing(folder, notices):
    write(Path.home() / CLAUDE, '{"disableAllHooks": true}')
    write(folder / CLAUDE, '{"disableAllHooks": false}')
    write(folder / ".claude/settings.local.json", "{")
    assert connect("claude", notices).next and "switched off" not in str(notices)


@pytest.mark.parametrize("user", [False, True])
@pytest.mark.parametrize("tool", ["claude", "codex", "gemini", "cursor"])
def test_hooks_at_both_levels_are_named(folder, notices, tool, user):
    for _ in range(2):
        connect(tool, notices, user=not user)
    assert "twice" not in str(notices)
    connect(tool, notices, user=user)
    assert "twice" in notices[-1] and ("--user --remove" in notices[-1]) != user


def test_exit_codes(folder):
    write(folder / CLAUDE, "{\n oops")
    assert "line 2" in mdmem("connect", "claude", code=3).stderr
    assert "agents-md" in mdmem("connect", "emacs", code=2).stderr


def test_a_failed_write_takes_back_the_others(folder, monkeypatch):
    write(folder / ".mcp.json", '{"a": 1}')
    before, real = snapshot(folder), disk.write

    def full(path, data, **options):
        if path.name == "settings.json":
            raise OSError(28, "No space left on device")
        real(path, data, **options)

    monkeypatch.setattr(disk, "write", full)
    with pytest.raises(StoreError, match="No space"):
        connect("claude")
    assert snapshot(folder) == before


@posix
@pytest.mark.parametrize(
    ("link", "target"), [(GEMINI, "../outside/settings.json"), (".gemini", "../outside"), (GEMINI, ".git/new")]
)
def test_a_link_out_of_the_project_is_refused(project, tmp_path, link, target):
    outside = write(tmp_path / "outside" / "settings.json", "{}")
    (project / link).parent.mkdir(exist_ok=True)
    (project / link).symlink_to(project / target)
    with pytest.raises(Refused, match="leads out"):
        connect("gemini")
    assert outside.read_text() == "{}" and not (project / ".git" / "new").exists()


@posix
def test_a_linked_dotfile_keeps_its_link_and_mode(project, tmp_path):
    real = write(tmp_path / "dotfiles" / "gemini.json", "{}\n")
    real.chmod(0o640)
    link = Path.home() / GEMINI
    link.parent.mkdir()
    link.symlink_to(real)
    connect("gemini", user=True)
    assert "mdmem" in load(real)["mcpServers"]
    connect("gemini", user=True, remove=True)
    assert link.is_symlink() and real.read_text() == "{}\n" and stat.S_IMODE(real.stat().st_mode) == 0o640


def test_the_persons_own_settings(project, tmp_path, monkeypatch):
    def paths(*tools):
        changes = [change for tool in tools for change in connect(tool, user=True).files]
        return " ".join(Path(change.path).relative_to(tmp_path).as_posix() for change in changes)

    assert paths("claude", "codex") == f"home/.claude.json home/{CLAUDE} home/{CODEX}"
    assert paths("gemini", "cursor") == f"home/{GEMINI} home/.cursor/mcp.json home/.cursor/hooks.json"
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "a"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "b"))
    assert paths("claude", "codex", "agents-md") == "a/.claude.json a/settings.json b/config.toml b/AGENTS.md"
    assert Path(load(tmp_path / "a/.claude.json")["mcpServers"]["mdmem"]["command"]).is_absolute()
    assert sorted(os.listdir(project)) == [".git", "README.md"]


def test_the_home_folder_is_no_project(monkeypatch):
    monkeypatch.chdir(Path.home())
    with pytest.raises(UsageError, match="--user"):
        connect("claude")


def test_a_strangers_store_is_not_accepted(project, notices):
    write(project / ".mdmem" / "mdmem.yaml", "format: 1\n")
    assert connect("claude", notices).store is None
    assert "`mdmem init` accepts it" in notices[0] and not (project / ".mdmem" / ".git").exists()


def test_a_worktree_gets_its_own_settings_and_shares_the_store(project, tmp_path, monkeypatch):
    git(project, "worktree", "add", "-q", tmp_path / "branch")
    monkeypatch.chdir(tmp_path / "branch")
    assert connect("gemini").store == str(project / ".mdmem")
    assert (tmp_path / "branch" / GEMINI).exists() and not (project / GEMINI).exists()


@posix
@pytest.mark.parametrize("script", [True, False])
def test_off_the_path_the_written_command_still_starts_mdmem(folder, tmp_path, monkeypatch, notices, script):
    odd = tmp_path / "Ann's $tools" / "mdmem"
    odd.parent.mkdir()
    odd.symlink_to(program.find(shared=False)[0])
    monkeypatch.setattr(program, "_script", lambda: str(odd) if script else None)
    monkeypatch.setenv("PATH", str(write(tmp_path / "other" / "mdmem", "").parent))
    (tmp_path / "other" / "mdmem").chmod(0o755)
    write(folder / "mdmem.py", "raise SystemExit('the project, not the program')")
    connect("claude", notices)
    [line] = commands(folder / CLAUDE, "SessionStart")
    version = line.replace("hook start --agent claude", "--version")
    assert subprocess.run(version, shell=True, capture_output=True, text=True).stdout.startswith("mdmem ")
    assert any("teammates" in notice for notice in notices)
    assert {change.status for change in connect("claude", remove=True).files} == {"deleted"}


def test_windows_commands_are_quoted_for_the_tools_shell_and_known_again():
    words = [r"C:\Users\Ann Lee\mdmem.exe", "hook", "end"]
    lines = [program.shell_line(words, powershell, windows=True) for powershell in (False, True)]
    assert lines == ['"C:/Users/Ann Lee/mdmem.exe" hook end', "& 'C:/Users/Ann Lee/mdmem.exe' hook end"]
    assert all(map(program.is_hook, lines))


def test_the_commands_in_agents_md_work(project):
    file = write(project / "AGENTS.md", "Above.\n\n<!-- mdmem:start -->\nOld.\n<!-- mdmem:end -->\n\nBelow.\n")
    assert "- Old." in connect("agents-md").files[0].diff
    spans = [span for span in file.read_text().split("`") if span.startswith("mdmem ") and "connect" not in span]
    context, recall, remember = (shlex.split(span)[1:] for span in spans)
    Memory.open().remember("The kiln is fired on Mondays.")
    assert context == ["--agent", "NAME", "context"]
    assert "Mondays" in mdmem("--agent", "codex", "context").stdout
    assert "Mondays" in mdmem(*recall[:-1], "kiln").stdout
    words = {"NAME": "codex", "FACT": "Money is kept in cents, because floats round."}
    assert mdmem_json(*(words.get(word, word) for word in remember))["status"] in ("added", "held")
    connect("agents-md", remove=True)
    assert file.read_text() == "Above.\n\nBelow.\n"
