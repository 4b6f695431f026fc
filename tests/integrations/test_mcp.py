"""The server, through the SDK's own client over stdio."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters

from mdmem import Memory
from tests.helpers import add, assert_sound, mdmem, plan, texts, write


def client(project, *arguments):
    command = ["-m", "mdmem", "mcp", *arguments]
    return Client(StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ), cwd=str(project)))


async def call(server, tool, failing=False, **arguments):
    result = await server.call_tool(tool, arguments)
    assert result.is_error == failing, result.content
    return result.content[0].text


def test_the_tools(memory, project, store):
    own = memory.remember("We host the shop on Fly", "decision").id
    locked = write(store / "memory/style.md", "---\nid: mem_10c4ed\nlocked: true\n---\nWrite British English\n")
    write(store / "context/long.md", "\n".join(f"Line {number} of the walnut manual. " * 5 for number in range(4000)))
    write(store / "inbox/held.md", "The pecan is held\n")

    async def use():
        async with client(project, "--agent", "claude") as server:
            tools = {tool.name: tool for tool in (await server.list_tools()).tools}
            assert {name for name in tools if tools[name].annotations.read_only_hint} == {"context", "recall", "read"}
            assert {name for name in tools if tools[name].annotations.destructive_hint} == {"forget", "handoff"}
            assert len(tools) == 7 and all(20 < len(tool.description) < 2000 for tool in tools.values())

            assert "Added card" in await call(server, "kanban", action="add", text="Order clay")
            assert "Order clay (Inbox" in await call(server, "kanban", action="list")
            assert "We host the shop on Fly" in await call(server, "context")
            found = await call(server, "recall", query="where do we host the shop?")
            assert "<memory>" in found and own in found
            assert "Fly" in await call(server, "read", path=own)
            assert "No passages" in await call(server, "recall", query="pecan")
            assert len(await call(server, "recall", query="walnut manual", budget=10**6)) < 33_000
            page = await call(server, "read", path="context/long.md:3-9")
            assert len(page) < 17_000 and "Read on from line" in page
            for path in ("../README.md", "inbox/held.md", ".git/config", "/etc/hostname"):
                await call(server, "read", True, path=path)

            said = await call(
                server, "remember", text="The slim image has no Python", type="lesson", tags='["#ops","db"]'
            )
            assert said.startswith("added")
            assert (await call(server, "remember", text="Prefers tabs", type="preference")).startswith("held")
            assert (await call(server, "remember", text="Orders ship from Leeds", untrusted=True)).startswith("held")
            assert "Hold for review" in await call(server, "forget", id=own)
            assert "locked" in await call(server, "forget", True, id="mem_10c4ed")
            assert "`recall` shows" in await call(server, "forget", True, id="mem_ffff")
            assert "secret" in await call(server, "remember", True, text="The key is sk-ant-" + "a1" * 20)

            assert "Move refunds" in await call(server, "handoff", done=["Payments pass"], next="Move refunds")
            assert "Shorten" in await call(server, "handoff", True, done=list("abcdefg"))
            assert "Payments pass" in await call(server, "handoff")

    asyncio.run(use())
    (lesson,) = memory.list(type="lesson")
    assert (lesson.agent, lesson.source, lesson.tags) == ("claude", "agent", ("ops", "db"))
    assert memory.log(lesson.id)[0].agent == "claude"
    assert memory.show(own).state == "live" and locked.exists()
    assert "Move refunds" in memory.context().text
    assert [row.name for row in memory.ledger().surfaces if row.turns] == ["mcp claude"]


def test_two_servers_and_the_command_write_at_once(project, home):
    async def through(name, *arguments):
        async with client(project, *arguments) as server:
            await asyncio.gather(*(call(server, "remember", text=f"Locker {name}{n} is free") for n in range(10)))

    def by_hand():
        for number in range(10):
            mdmem("remember", f"Locker c{number} is free")

    async def together():
        await asyncio.gather(through("a", "--agent", "codex"), through("b"), asyncio.to_thread(by_hand))

    asyncio.run(together())
    notes = Memory.open(project).list()
    assert texts(notes) == sorted(f"Locker {name}{n} is free" for name in "abc" for n in range(10))
    # A server that was given no name still does not write as the person.
    assert {note.source for note in notes if "Locker b" in note.text} == {"agent"}
    assert_sound(project / ".mdmem")


def test_chat_and_the_server_share_what_they_learn(memory, project, model):
    model.say("Noted.")
    said = "We decided to keep invoices for nine years."
    session = memory.chat(said).session
    memory.consolidate(plan=plan(add(said, type="decision"), session=session))

    async def use():
        async with client(project) as server:
            await call(server, "remember", text="The slim image has no fonts", type="lesson")
            return await call(server, "recall", query="how long are invoices kept?")

    assert "nine years" in asyncio.run(use())
    model.say("Fonts.")
    memory.chat("What does the slim image lack?")
    assert "The slim image has no fonts" in model.sent()
