"""Each real agent, set up for the scripted model with a made-up key. `tests/agents/run` runs these tests."""

import json
import os
import socket
import subprocess
from pathlib import Path

import pytest

from tests.agents.wires import AgentServer
from tests.helpers import git, write
from tests.scripted import KEY


def claude(url):
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, **dict.fromkeys(quiet, "1")}


def codex(url):
    provider = f'{{name = "ours", base_url = "{url}/v1", env_key = "OUR_KEY", wire_api = "responses"}}'
    settings = f'model_provider = "ours"\nmodel_providers.ours = {provider}\nanalytics.enabled = false\n'
    write(Path.home() / ".codex/config.toml", f'{settings}[projects."{Path.cwd()}"]\ntrust_level = "trusted"\n')
    return {"OUR_KEY": KEY}


def gemini(url):
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "model": {"name": "gemini-2.5-pro"}}
    write(Path.home() / ".gemini/settings.json", json.dumps(settings | {"privacy": {"usageStatisticsEnabled": False}}))
    write(Path.home() / ".gemini/trustedFolders.json", json.dumps({str(Path.cwd()): "TRUST_FOLDER"}))
    return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY}


def opencode(url):
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": KEY}, "models": {"m": {}}}
    write(
        Path.home() / ".config/opencode/opencode.json", json.dumps({"provider": {"ours": provider}, "model": "ours/m"})
    )
    return {f"OPENCODE_DISABLE_{name}": "1" for name in ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS")}


# How each takes one prompt, and its tools for a command and for our `recall`.
HEADLESS = {
    "claude": ["claude", "-p", "--allowedTools=mcp__mdmem,Bash"],
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"],
    "gemini": ["gemini", "--allowed-tools", "mcp_mdmem_recall,run_shell_command", "-p"],
    "opencode": ["opencode", "run"],
}
SHELLS = {
    "claude": ("Bash", "command"),
    "codex": ("exec_command", "cmd"),
    "gemini": ("run_shell_command", "command"),
    "opencode": ("bash", "command"),
}
RECALLS = {"gemini": "mcp_mdmem_recall", "opencode": "mdmem_recall"}


class Agent:
    def __init__(self, name, model):
        self.name, self.model = name, model

    def will_run(self, command):
        tool, argument = SHELLS[self.name]
        self.model.call(tool, **{argument: command})

    def will_recall(self, query):
        self.model.call(RECALLS.get(self.name, "mcp__mdmem__recall"), query=query)

    def ask(self, prompt):
        command = [*HEADLESS[self.name], prompt]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=240)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(params=[claude, codex, gemini, opencode])
def agent(request, memory, project, monkeypatch):
    if not os.environ.get("REAL_AGENTS"):
        pytest.skip("tests/agents/run runs the real agents")
    assert "lo" in dict(map(reversed, socket.if_nameindex())) and Path("/proc/net/route").read_text().count("\n") <= 1
    git(project, "commit", "--allow-empty", "-qm", "Go on")
    with AgentServer() as model:
        for name, value in (request.param(model.url) | {"PWD": str(project)}).items():
            monkeypatch.setenv(name, value)
        yield Agent(request.param.__name__, model)
