"""The library as a caller meets it. A class is named by how it is reached from `Memory`, so it may move freely."""

import ast
import dataclasses
import inspect
import sys
import typing
from functools import cache, cached_property

from tests.released.snapshot import REQUIRES

PROTOCOLS = ("__enter__", "__exit__", "__iter__", "__len__", "__bool__")


class Library:
    """`members` and `fields` are of each class that was reached, and `parameters` of each method."""

    def __init__(self):
        self.members, self.fields, self.parameters = {}, {}, {}

    def add(self, route, annotation, within=()):
        for kind in _classes_in(annotation):
            if kind not in within:
                self._add_class(route, kind, (*within, kind))

    def add_attributes(self, route, instance):
        """What `__init__` sets has no annotation, so it is read from a real object."""
        for name, value in vars(instance).items():
            if _is_public(name):
                self.members[route].append(name)
                self.add(f"{route}.{name}", type(value[0] if value and type(value) in (list, tuple) else value))

    def _add_class(self, route, kind, within):
        fields, members = _fields(kind), _members(kind)
        self.members.setdefault(route, []).extend(name for name in members if name not in fields)
        for name in fields:
            self.fields.setdefault(route, []).append(name)
            self.add(f"{route}.{name}", _hints(kind)[name], within)
        for name, member in members.items():
            if isinstance(member, property | cached_property):
                self._add_property(route, name, member, within)
            elif _is_public(name) and inspect.isfunction(getattr(member, "__func__", member)):
                self._add_method(f"{route}.{name}", member, within)

    def _add_property(self, route, name, member, within):
        if getattr(member, "fset", None):
            self.members[route].append(f"{name} can be set")
        getter = member.fget if isinstance(member, property) else member.func
        self.add(f"{route}.{name}", _hints(getter).get("return"), within)

    def _add_method(self, route, member, within):
        function = inspect.unwrap(getattr(member, "__func__", member))
        parameters = list(inspect.signature(function).parameters.values())[not isinstance(member, staticmethod) :]
        self.parameters[route] = [fact for pair in enumerate(parameters) for fact in _parameter(*pair)]
        for name, annotation in _hints(function).items():  # a callback's arguments are results too
            self.add(f"{route}({'' if name == 'return' else name})", annotation, within)


def _parameter(place, parameter):
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        yield parameter.kind.description
        return
    name = parameter.name
    if parameter.kind != parameter.KEYWORD_ONLY:
        yield f"{name} at {place}"
    if parameter.kind != parameter.POSITIONAL_ONLY:
        yield f"{name} by name"
    yield REQUIRES + name if parameter.default is parameter.empty else f"{name}={parameter.default!r}"


def _is_public(name):
    return not name.startswith("_")


def _is_ours(kind):
    return isinstance(kind, type) and kind.__module__.partition(".")[0] == "mdmem"


def _classes_in(annotation):
    if _is_ours(annotation):
        return [annotation]
    parts = annotation if isinstance(annotation, list) else typing.get_args(annotation)
    return [kind for part in parts for kind in _classes_in(part)]


def _fields(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind) if _is_public(field.name)]
    return getattr(kind, "_fields", ())


def _members(kind):
    found = {name: member for base in kind.__mro__[::-1] if _is_ours(base) for name, member in vars(base).items()}
    return {name: found[name] for name in sorted(found) if _is_public(name) or name in PROTOCOLS}


@cache
def _hints(owner):
    parts = filter(_is_ours, owner.__mro__[::-1]) if isinstance(owner, type) else [owner]
    names = {name: value for part in parts for name, value in _namespace(part.__module__).items()}
    return typing.get_type_hints(owner, localns=names)


@cache
def _namespace(name):
    """A module's names, with those that it imports only for the type checker."""
    module = sys.modules[name]
    names = dict(vars(module))
    for node in ast.parse(inspect.getsource(module)).body:
        if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            exec(compile(ast.Module(node.body, []), name, "exec"), names)
    return names
