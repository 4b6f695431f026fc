"""What a release offered is still there. Additions pass. Nothing here knows where the core's modules are."""

import asyncio
import json
import os
import re
import sys

import pytest
import typer.main
from mcp import Client, StdioServerParameters

import mdmem as package
from mdmem import Memory, cli
from mdmem.integrations import hooks
from mdmem.web.app import create
from tests.helpers import MDMEM, SESSION, add, converse, mdmem, mdmem_json, plan, write
from tests.released.library import Library
from tests.released.runs import fields_in, json_fields
from tests.released.snapshot import REQUIRES, assert_kept
from tests.terminal import Terminal


def test_commands_arguments_and_flags(monkeypatch):
    apps = []
    monkeypatch.setattr(typer.Typer, "__call__", lambda app, *_, **__: apps.append(app))
    monkeypatch.setattr(sys, "argv", ["mdmem", "--help"])
    cli.main()
    root = typer.main.get_command(*apps)
    commands = {"mdmem": root} | {f"mdmem {name}": command for name, command in root.commands.items()}
    assert_kept("commands", {name: list(usage_of(command)) for name, command in commands.items()})


def usage_of(command):
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    for parameter in command.params:
        name = f"argument {arguments.index(parameter)}" if parameter in arguments else parameter.opts[0]
        yield from [name] if parameter in arguments else spellings_of(parameter)
        if parameter.multiple or parameter.nargs == -1:
            yield f"{name} repeats"
        if parameter.required:
            yield REQUIRES + name
        elif parameter.default:
            yield f"{name}={parameter.default}"


def spellings_of(option):
    """A short form is tied to its long one, so that it cannot pass to another flag."""
    value = "" if option.is_flag else " VALUE"
    for names in (option.opts, option.secondary_opts):
        for name in names:
            yield name + value
        yield from (f"{short} is {long}" for short in names for long in names if len(short) == 2 < len(long))


def test_the_flags_that_every_command_takes(memory, project, tmp_path):
    mdmem("remember", "Use cents.", "-C", project, "--agent", "robot", cwd=tmp_path)
    assert [note.agent for note in memory.list()] == ["robot"]
    assert "Usage" in mdmem("-h").stdout
    assert "Usage" in mdmem("recall", "-h").stdout


def test_slash_commands(memory, model):
    with Terminal("chat", "--no-consolidate") as terminal:
        shown = terminal.say("/help")
    assert_kept("slash commands", {"/help": sorted(set(re.findall(r"(?m)^/[a-z]+", shown)))})


def test_settings_and_their_defaults():
    assert_kept("settings", {name: [json.dumps(default)] for name, default in mdmem_json("config").items()})


def test_settings_take_their_choices_and_variables(monkeypatch):
    for name, value in (("sync", "auto"), ("sync", "manual"), ("fusion", "rrf"), ("fusion", "sum")):
        assert Memory.open().config(name, value) == {name: value}
    for name, variable in (("model", "MDMEM_MODEL"), ("api_base", "MDMEM_API_BASE")):
        monkeypatch.setenv(variable, "given")
        assert Memory.open().config(name) == {name: "given"}


def test_json_fields(project, tmp_path, server):
    assert_kept("json", json_fields(project, tmp_path, server))


def test_exported_names_and_their_exit_codes():
    assert_kept("exports", {name: error_facts(getattr(package, name)) for name in package.__all__})


def error_facts(kind):
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        return []
    bases = [f"is a {base.__name__}" for base in kind.__mro__[1:] if base.__name__ in package.__all__]
    return [f"exit_code={kind.exit_code}", *bases, *(["partial"] if hasattr(kind, "partial") else [])]


@pytest.mark.parametrize(
    ("code", "arguments"),
    [
        (0, "list"),
        (0, "hook nonesuch"),
        (0, "graph --format mermaid"),
        (1, "recall walnut"),
        (1, "show mem_nothing"),
        (2, "nonesuch"),
        (2, "list --type gossip"),
        (3, "config budget lots"),
        (4, "consolidate"),
    ],
)
def test_exit_codes(store, code, arguments):
    converse(store, "Use cents.")
    mdmem(*arguments.split(), code=code)


@pytest.mark.parametrize("arguments", ["remember cents", "doctor"])
def test_a_store_that_is_too_new_exits_with_5(store, arguments):
    write(store / "mdmem.yaml", "format: 999\n")
    mdmem(*arguments.split(), code=5)


@pytest.mark.parametrize(("raised", "code"), [(ZeroDivisionError, 70), (KeyboardInterrupt, 130)])
def test_the_exit_codes_of_a_bug_and_an_interrupt(monkeypatch, raised, code):
    def fail(*_, **__):
        raise raised

    monkeypatch.setattr(Memory, "list", fail)
    monkeypatch.setattr(sys, "argv", ["mdmem", "list"])
    with pytest.raises(SystemExit) as exited:
        cli.main()
    assert exited.value.code == code


@pytest.fixture
def library(memory, store, model):
    converse(store, "Use cents.")
    model.say(plan(add("Use cents.")))
    found = Library()
    found.add("Memory", Memory)
    found.add_attributes("Memory", memory)
    found.add_attributes("Memory.conversation()", memory.conversation())
    found.add_attributes("Memory.preview()", memory.preview(SESSION))
    found.add_attributes("Memory.files()", memory.files())
    return found


def test_methods_and_properties(library):
    assert_kept("members", {route: names for route, names in library.members.items() if names})


def test_parameters(library):
    assert_kept("parameters", library.parameters)


def test_the_fields_of_results(library):
    assert_kept("fields", library.fields, ordered=True)


def test_mcp_tools(memory, project):
    async def tools():
        started = StdioServerParameters(command=MDMEM[0], args=[*MDMEM[1:], "mcp"], env=dict(os.environ), cwd=project)
        async with Client(started) as client:
            return (await client.list_tools()).tools

    assert_kept("mcp", {tool.name: list(arguments_of(tool.input_schema)) for tool in asyncio.run(tools())})


def arguments_of(schema, definitions=None, prefix=""):
    """From a JSON schema: each property, its choices, and whether it is required."""
    for part in parts_of(schema, definitions or {}):
        yield from (f"{prefix.rstrip('.')} may be {choice}" for choice in part.get("enum", ()))
        yield from (REQUIRES + prefix + name for name in part.get("required", ()))
        for name, inner in part.get("properties", {}).items():
            yield prefix + name
            yield from arguments_of(inner, definitions, f"{prefix}{name}.")


def parts_of(schema, definitions):
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    inner = [*schema.get("anyOf", ()), *([schema["items"]] if "items" in schema else ())]
    return [schema, *(part for branch in inner for part in parts_of(branch, definitions))]


def test_hooks(memory):
    memory.remember("Answer briefly.", "preference")
    assert_kept("hooks", {event: hook_fields(memory, event) for event in hooks.EVENTS})


def hook_fields(memory, event):
    if event == "prompt":  # after the start, which would have supplied it
        memory.remember("Money is stored in cents.")
    sent = json.dumps({"session_id": "s1", "prompt": "How is money stored?"})
    return sorted(fields_in(json.loads(mdmem("hook", event, input=sent).stdout or "{}")))


def test_the_end_hook_keeps_the_conversation(memory, tmp_path):
    record = {"type": "user", "sessionId": "s1", "uuid": "u0", "message": {"role": "user", "content": "Use cents."}}
    transcript = write(tmp_path / "s1.jsonl", json.dumps(record) + "\n")
    mdmem("hook", "end", input=json.dumps({"session_id": "s1", "transcript_path": str(transcript)}))
    assert len(memory.status().pending) == 1


def test_the_routes_of_the_page():
    described = create(None, "token").openapi()
    routes = {
        f"{method.upper()} {path}": list(inputs_of(operation, described["components"]["schemas"]))
        for path, operations in described["paths"].items()
        for method, operation in operations.items()
    }
    assert_kept("routes", routes)


def inputs_of(operation, definitions):
    for parameter in operation.get("parameters", ()):
        name = f"{parameter['in']}.{parameter['name']}"
        yield from [name, REQUIRES + name] if parameter["required"] else [name]
    for body in operation.get("requestBody", {}).get("content", {}).values():
        yield from arguments_of(body["schema"], definitions, "body.")
