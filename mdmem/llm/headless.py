"""The person's own coding agent as a model: headless, in an empty folder, with no tools, hooks or saved session."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mdmem import text
from mdmem.errors import ModelError, Unanswered
from mdmem.llm.failures import one_line
from mdmem.llm.messages import Message, Reply
from mdmem.text import thinking

PREFIX = "cli/"
WINDOW = 100_000
SECONDS = 600
INSIDE = "MDMEM_INSIDE"  # set for the agent, so that a hook of ours that runs all the same does nothing
_SYSTEM = "You have no tools. Do what the message asks, and give only the answer."
# Of the conversation whose hook started us. An agent would take this run for a part of it, or refuse to start.
_OF_ANOTHER_RUN = ("CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_PROJECT_DIR", "CODEX_THREAD_ID", "MDMEM_AGENT")
_CODEX_FEATURES = (
    *("hooks", "shell_tool", "unified_exec", "multi_agent", "apps", "plugins", "view_image", "goals", "sleep_tool"),
    *("image_generation", "code_mode_host", "memories"),
)


class Launch(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]
    answer: Callable[[str], str]  # from what it prints
    usage: str  # matches each count of tokens in what it prints
    reads_at_signs: bool = False  # it sends the file that @PATH names, and has no switch against that


def _claude(_: Path) -> Launch:
    arguments = ["-p", "--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
    arguments += ["--no-session-persistence", "--system-prompt", _SYSTEM, "--output-format", "json"]
    usage = r'"(?:input|output|cacheReadInput|cacheCreationInput)Tokens": ?(\d+)'
    return Launch(arguments, {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}, _claudes_answer, usage)


def _claudes_answer(printed: str) -> str:
    result = json.loads(printed)
    if result.get("is_error"):
        raise ValueError(result.get("result"))
    return str(result["result"])


def _codex(_: Path) -> Launch:
    servers = ",".join(f"{json.dumps(name)}={{enabled=false}}" for name in _codex_servers())
    settings = ["web_search=disabled", "agents.enabled=false", "project_doc_max_bytes=0", "notify=[]"]
    settings += [f"mcp_servers={{{servers}}}", *(f"features.{name}=false" for name in _CODEX_FEATURES)]
    options = [word for setting in settings for word in ("-c", setting)]
    arguments = ["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", *options, "-"]
    return Launch(arguments, {}, str, r"\ntokens used\n([\d,]+)\s*\Z")


def _codex_servers() -> list[str]:
    """Returns the person's MCP servers, since Codex can only turn them off by name."""
    file = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "config.toml")
    with suppress(FileNotFoundError):
        return list(tomllib.loads(file.read_text("utf-8-sig")).get("mcp_servers", {}))
    return []


def _gemini(scratch: Path) -> Launch:
    """Gemini CLI always saves its session, so it gets a home that is thrown away, with the person's login in it."""
    own, home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini"), scratch / ".gemini"
    home.mkdir()
    for file in own.glob("*"):
        if file.is_file() and file.suffix != ".md" and file.name != "projects.json":
            (shutil.copy if os.name == "nt" else os.symlink)(file, home / file.name)
    (settings := scratch / "empty" / ".gemini").mkdir()
    (settings / "settings.json").write_text('{"hooksConfig": {"enabled": false}}')
    (scratch / "deny.toml").write_text('[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n')
    (scratch / "system.md").write_text(_SYSTEM)
    arguments = [
        "-o",
        "json",
        "-e",
        "none",
        "--allowed-mcp-server-names",
        "none",
        "--policy",
        str(scratch / "deny.toml"),
    ]
    environment = {"GEMINI_CLI_HOME": str(scratch), "GEMINI_SYSTEM_MD": str(scratch / "system.md")}
    environment["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    usage = r'"totalLatencyMs": \d+\s*\},\s*"tokens": \{[^}]*"total": (\d+)'
    return Launch(
        [*arguments, "-p", ""], environment, lambda printed: str(json.loads(printed)["response"]), usage, True
    )


def _opencode(_: Path) -> Launch:
    agent = {"agent": {"plain": {"mode": "primary", "prompt": _SYSTEM, "permission": {"*": "deny"}}}}
    environment = {"OPENCODE_DB": ":memory:", "OPENCODE_CONFIG_CONTENT": json.dumps(agent)}
    arguments = ["run", "--pure", "--agent", "plain", "--title", "mdmem", "--format", "json"]
    return Launch(arguments, environment, _opencodes_answer, r'"tokens":\{"total":(\d+)')


def _opencodes_answer(printed: str) -> str:
    events = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    if failure := next((event for event in events if event["type"] == "error"), None):
        raise ValueError(json.dumps(failure.get("error")))
    return "".join(event["part"]["text"] for event in events if event["type"] == "text")


AGENTS = {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}


def program(name: str) -> str:
    agent = name.removeprefix(PREFIX)
    if agent not in AGENTS:
        raise ModelError(f"There is no model {name}. Use one of {', '.join(PREFIX + known for known in AGENTS)}.")
    if not (found := shutil.which(agent)):
        raise ModelError(f"{name} needs the `{agent}` program on the PATH. Install it, or choose another model.")
    return os.path.abspath(found)


def reply(name: str, messages: Sequence[Message]) -> Reply:
    """Asks once. Its tokens are the agent's own count, or our estimate if that is more. A subscription has no price."""
    prompt = "\n\n".join(
        f"Your last answer was:\n{message['content']}" if message["role"] == "assistant" else message["content"]
        for message in messages
    )
    with TemporaryDirectory(prefix="mdmem-", ignore_cleanup_errors=True) as scratch:
        answer, used = _run(name, program(name), prompt, Path(scratch))
    if not (answer := thinking.answer(answer).strip()):
        raise Unanswered(f"{name} gave an empty reply: try again, or choose another model with --model")
    return Reply(answer, (), max(text.tokens(prompt), used - text.tokens(answer)), text.tokens(answer), None, False)


def _run(name: str, found: str, prompt: str, scratch: Path) -> tuple[str, int]:
    (folder := scratch / "empty").mkdir()
    said, at = "", "@"
    try:
        launch = AGENTS[name.removeprefix(PREFIX)](scratch)
        at = "\N{FULLWIDTH COMMERCIAL AT}" if launch.reads_at_signs else at
        kept = {key: value for key, value in os.environ.items() if key not in _OF_ANOTHER_RUN}
        done = subprocess.run(
            [found, *launch.arguments],
            input=prompt.replace("@", at),
            cwd=folder,
            env=kept | launch.environment | {INSIDE: "1", "PWD": str(folder)},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=SECONDS,
        )
        # Its last line: some print the whole request before it.
        said = "".join((done.stderr.strip() or done.stdout.strip()).splitlines()[-1:])
        answer = launch.answer(done.stdout)
        if not done.returncode:
            counts = re.findall(launch.usage, done.stdout + done.stderr)
            return answer.replace(at, "@"), sum(int(count.replace(",", "")) for count in counts)
    except subprocess.TimeoutExpired:
        said = f"no answer in {SECONDS // 60} minutes"
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        said = said if said and isinstance(error, json.JSONDecodeError | KeyError) else str(error)
    raise ModelError(f"{name} failed ({one_line(said)}): run `{Path(found).stem}` yourself to see that it is logged in")
