"""Seeded random sequences of operations, against a simple model of the store."""

import random
import shutil
from itertools import count
from pathlib import Path

import pytest

from mdmem.errors import NotFound, Refused
from tests.helpers import assert_sound, recalled, write


class Walk:
    """The model is each note's state and text, and for each change the states that it replaced."""

    def __init__(self, memory, home, seed):
        self.memory, self.home, self.random = memory, home, random.Random(seed)
        self.states, self.texts, self.changes = {}, {}, []
        self.by_hand = set()
        self.numbers = count(1000)

    def having(self, state):
        return [id for id in self.states if self.states[id] == state]

    def change(self, states):
        self.changes.append({id: self.states.get(id, "dead") for id in states})
        self.states |= states

    def new(self, **options):
        text = f"Locker k{next(self.numbers)} is free"
        note = self.memory.remember(text, scope=self.random.choice(["project", "shared"]), **options)
        self.texts[note.id] = text
        return note.id

    def remember(self, _):
        self.change({self.new(): "live"})

    def hold(self, _):
        self.change({self.new(untrusted=True): "held"})

    def duplicate(self, id):
        note = self.memory.remember(self.texts[id].upper() + ".", scope=self.memory.show(id).scope)
        assert (note.status, note.id) == ("duplicate", id)

    def supersede(self, id):
        self.change({self.new(supersedes=id): "live", id: "dead"})

    def forget(self, id):
        self.memory.forget(id)
        self.change({id: "dead"})

    def accept(self, id):
        self.memory.accept(id)
        self.change({id: "live"})

    def reject(self, id):
        self.memory.reject(id)
        self.change({id: "dead"})

    def undo(self, _):
        if not self.changes:
            with pytest.raises(NotFound):
                self.memory.undo()
        elif not self.by_hand & self.changes[-1].keys():
            self.memory.undo()
            self.states |= self.changes.pop()

    def hand_edit(self, id):
        file, text = Path(self.memory.show(id).path), f"Locker k{next(self.numbers)} is free"
        write(file, file.read_text().replace(self.texts[id], text))
        self.texts[id] = text
        self.by_hand.add(id)

    def hand_delete(self, id):
        Path(self.memory.show(id).path).unlink()
        del self.states[id]
        self.by_hand.add(id)

    def forget_again(self, id):
        with pytest.raises(Refused):
            self.memory.forget(id)

    def delete_caches(self, _):
        shutil.rmtree(self.home / "cache", ignore_errors=True)

    def step(self):
        possible = {
            None: [self.remember, self.remember, self.hold, self.undo, self.undo, self.undo, self.delete_caches],
            "live": [self.duplicate, self.supersede, self.supersede, self.forget, self.hand_edit, self.hand_delete],
            "held": [self.accept, self.reject],
            "dead": [self.forget_again],
        }
        choices = [
            (operation, state)
            for state, operations in possible.items()
            for operation in operations
            if not state or self.having(state)
        ]
        operation, state = self.random.choice(choices)
        id = state and self.random.choice(self.having(state))
        print(operation.__name__, self.texts.get(id, ""))
        operation(id)

    def check(self):
        found = {"live": self.memory.list(), "held": self.memory.review(), "dead": self.memory.list(archived=True)}
        for state, notes in found.items():
            expected = sorted((id, self.texts[id]) for id in self.having(state))
            assert sorted((note.id, note.text) for note in notes) == expected, state
        if self.texts:
            id = self.random.choice(list(self.texts))
            answer = recalled(self.memory, self.texts[id].split()[1])
            assert (self.texts[id] in answer) == (self.states.get(id) == "live")


@pytest.mark.parametrize("seed", range(4))
def test_the_store_follows_the_model(memory, store, home, seed):
    walk = Walk(memory, home, seed)
    for _ in range(60):
        walk.step()
        walk.check()
    for scope in ("project", "shared"):
        memory.remember(f"The last word in {scope}", scope=scope)
    assert_sound(store, home / "shared")
    routers = (store / "MEMORY.md").read_text() + (home / "shared/MEMORY.md").read_text()
    assert [id for id, text in walk.texts.items() if text in routers] == walk.having("live")
