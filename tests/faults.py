"""Fail or kill a command at its first writing step, then its second, and so on, and check what is left."""

import errno
import json
import os
import pickle
import shutil
import stat
import sys
import traceback
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

from mdmem import Memory
from mdmem.errors import MdmemError
from mdmem.llm import Model
from mdmem.llm.messages import Reply
from mdmem.text import dates
from tests.helpers import SESSION, add, assert_sound, converse, git, make_repository, plan

# An error at one step; a disk that is full from that step on; the process ending there with no clean-up.
MODES = ("once", "full", "kill")
KILLED = 9
PROBE = "The next command works"
_NEED_SPACE = ("open", "os.mkdir", "fsync")
_STEPS = (*_NEED_SPACE, "os.rename", "os.remove", "os.rmdir", "os.truncate", "subprocess.Popen")


class Child:
    """`work` in a forked process, which costs far less than a new Python."""

    def __init__(self, work, *arguments):
        reading, writing = os.pipe()
        self.pid = os.fork()
        if not self.pid:
            try:
                os.write(writing, pickle.dumps((work(*arguments), None)))
            except BaseException:
                os.write(writing, pickle.dumps((None, traceback.format_exc())))
            finally:
                os._exit(0)
        os.close(writing)
        self._pipe = reading

    def result(self):
        with open(self._pipe, "rb") as pipe:
            data = pipe.read()
        if os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1]) == KILLED:
            return "killed"
        value, failure = pickle.loads(data)
        assert not failure, failure
        return value


class Fault:
    """Python's audit events show every write, a library's too. A hook cannot be removed, so use it in a child."""

    def __init__(self, mode, at):
        self.mode, self.at, self.steps = mode, at, 0

    def install(self):
        sys.dont_write_bytecode = True
        sys.addaudithook(self._audit)
        os.fsync = self._fsync

    def _audit(self, event, arguments):
        if event == "open" and (isinstance(arguments[0], int) or not arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        if event in _STEPS and not (event == "os.mkdir" and os.path.isdir(arguments[0])):
            self._step(event)

    def _fsync(self, descriptor):
        """This stands for the writing too, so a fault here leaves half of the file."""
        found = os.fstat(descriptor)
        if self.steps + 1 == self.at and stat.S_ISREG(found.st_mode):
            self.at, at = 0, self.at
            os.ftruncate(descriptor, found.st_size // 2)
            self.at, self.steps = at, at - 1
        self._step("fsync")

    def _step(self, event):
        self.steps += 1
        if self.steps == self.at and self.mode == "kill":
            os._exit(KILLED)
        if self.steps == self.at or (self.mode == "full" and 0 < self.at < self.steps and event in _NEED_SPACE):
            code = errno.ENOSPC if self.mode == "full" else errno.EIO
            raise OSError(code, os.strerror(code))


def opened(project, notices=None):
    return Memory.open(project, notify=(notices if notices is not None else []).append)


def snapshot_of(folder):
    """Every file's content, git's own too."""
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@contextmanager
def at_home(home):
    before, os.environ["MDMEM_HOME"] = os.environ["MDMEM_HOME"], str(home)
    try:
        yield
    finally:
        os.environ["MDMEM_HOME"] = before


# Each scenario prepares a project, and returns the command to interrupt.


def _started(project):
    memory = opened(project)
    memory.remember("Write British English", scope="shared")
    return memory, memory.remember("Standup is at 9").id


def _plan(project, standup):
    said = "Standup moved to 10. I prefer tabs everywhere."
    converse(project / ".mdmem", said, "Noted.", time=dates.now())  # an old quote would retire nothing
    return plan(
        {"op": "supersede", "target": standup, "text": "Standup moved to 10", "quote": "Standup moved to 10"},
        add("I prefer tabs everywhere", type="preference", scope="shared"),
        summary={"done": ["Standup moved to 10"], "next": "Tell the team"},
    )


def first_remember(project):
    return lambda memory: memory.remember("Standup is at 9")


def remember(project):
    _, standup = _started(project)
    return lambda memory: memory.remember("Standup moved to 10", supersedes=standup)


def consolidate(project):
    answer = _plan(project, _started(project)[1])
    return lambda memory: memory.consolidate(plan=answer)


def undo(project):
    consolidate(project)(opened(project))
    return lambda memory: memory.undo()


def sync(project):
    memory, standup = _started(project)
    remote, other = project.with_name("remote.git"), make_repository(project.with_name("laptop"))
    git(project.parent, "init", "-q", "--bare", "--template=", remote)
    memory.sync(str(remote))
    with at_home(project.with_name("laptop-home")):
        laptop = opened(other)
        laptop.sync(str(remote))
        laptop.remember("Standup moved to 10", supersedes=standup)
        laptop.sync()
    shutil.rmtree(other)
    shutil.rmtree(project.with_name("laptop-home"))
    memory.remember("Invoices go out on the 3rd")
    return lambda memory: memory.sync()


def restore(project):
    memory, _ = _started(project)
    converse(project / ".mdmem", "Hello", "Hello.")
    memory.remember("Invoices go out on the 3rd")
    git(project, "clean", "-ffdxq")
    return lambda memory: memory.init()


def _answering(command, answer):
    """Returns the command, run with a model that gives `answer(request)`."""

    def reply(_, messages, **options):
        return Reply(answer(str(messages)), (), 1, 1, None, False)

    def run(memory):
        with patch.object(Model, "reply", reply), patch.dict(os.environ, MDMEM_MODEL="openai/none", OPENAI_API_KEY="x"):
            command(memory)

    return run


def cues(project):
    ids = [note.id for note in _started(project)[0].list()]
    answer = json.dumps({"notes": [{"id": id, "cues": ["plan the day"]} for id in ids]})
    return _answering(lambda memory: memory.consolidate(cues=True), lambda _: answer)


def unattended(project):
    answer = _plan(project, _started(project)[1])
    verdicts = json.dumps({"verdicts": [{"op": number, "reason": "said", "verdict": "yes"} for number in (1, 2)]})

    def learn(memory):
        try:
            (Path(os.environ["MDMEM_HOME"]) / "state/learning/failed").unlink(missing_ok=True)  # as on the next day
            memory._learn_unattended(SESSION)
        except OSError as error:  # the detached process logs it
            raise MdmemError(str(error)) from error
        if memory.status().pending:
            raise MdmemError("It logged a failure.")

    return _answering(learn, lambda request: verdicts if "<operations>" in request else answer)


def chat_writes(project):
    _started(project)

    def save(memory):
        conversation = memory.conversation()
        conversation.send("Draft it")
        conversation.save("plan", lambda write: write.text)

    return _answering(save, lambda _: "Tell the team")


SCENARIOS = (first_remember, remember, consolidate, undo, sync, restore, cues, unattended, chat_writes)


class Sweep:
    def __init__(self, folder, scenario):
        self.live, self.saved = folder / "live", folder / "saved"
        self.project, self.home = make_repository(self.live / "shop"), self.live / "home"
        with at_home(self.home):
            self.command = scenario(self.project)
            self.before = self._state()
            for hooks in list(self.live.rglob("hooks")):  # most of what there would be to copy
                shutil.rmtree(hooks)
            shutil.copytree(self.live, self.saved)
            self.command(opened(self.project))
            self.after = self._state()
            self._check_index(opened(self.project))  # which also spares each child the imports
        assert self.before != self.after

    def run(self, mode, first=1, stride=1):
        """Returns how many faults were tried."""
        with at_home(self.home):
            for tried, step in enumerate(count(first, stride)):
                shutil.rmtree(self.live)
                shutil.copytree(self.saved, self.live)
                try:
                    outcome = Child(self._attempt, Fault(mode, step)).result()
                    Child(self._check, outcome, step % 2).result()
                except AssertionError as error:
                    raise AssertionError(f"{mode} at step {step}: {error}") from None
                if outcome == "untouched":
                    return tried
        return None

    def _attempt(self, fault):
        fault.install()
        try:
            self.command(opened(self.project))
        except MdmemError:
            assert fault.steps >= fault.at
            return "failed"
        return "done" if fault.steps >= fault.at else "untouched"

    def _check(self, outcome, writer_first):
        """Readers and writers each have to recover, so they take turns to be first."""
        os.fsync = lambda _: None
        if writer_first:
            opened(self.project).remember(PROBE)
        state = self._state()
        assert state == self.after or (state == self.before and outcome in ("failed", "killed")), (outcome, state)
        if state == self.before and not writer_first:
            self.command(opened(self.project))
            assert self._state() == self.after
        notices = []
        memory = opened(self.project, notices)
        memory.remember(PROBE)
        assert not [line for line in notices if "backup in" in line or "meanwhile" in line]
        self._check_repositories()
        self._check_index(memory)

    def _check_index(self, memory):
        answer = memory.recall("standup tabs invoices", gate=False, keyword=True).hits
        memory.index(rebuild=True, keyword=True)
        assert memory.recall("standup tabs invoices", gate=False, keyword=True).hits == answer

    def _check_repositories(self):
        store, shared = self.project / ".mdmem", self.home / "shared"
        assert_sound(store, *([shared] if shared.exists() else []))
        backup = self.home / "backups" / (store / ".git/mdmem/id").read_text()
        git(backup, "fsck", "--strict")
        assert (backup / ".git/refs/heads/main").read_text() == (store / ".git/refs/heads/main").read_text()
        assert not [*store.rglob("*.mdmem-tmp"), *shared.rglob("*.mdmem-tmp")]

    def _state(self):
        memory = opened(self.project)
        notes = [*memory.list(), *memory.list(archived=True)]
        kept = (
            self.project / ".mdmem/handoff.md",
            self.home / "shared/working-memory.md",
            self.project / ".mdmem/context/plan.md",
        )
        return (
            sorted((note.scope, note.state, note.text, note.cues) for note in notes if note.text != PROBE),
            [(session.turns, session.through) for session in memory.sessions() if session.session == SESSION],
            [file.exists() and "Tell the team" in file.read_text() for file in kept],
        )
