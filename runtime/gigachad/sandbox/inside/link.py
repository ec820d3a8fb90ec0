"""Calls between the two processes. Functions and objects stay where they are, behind a proxy."""

import copy
import json
import operator
import re
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from gigachad.sandbox.inside.derived import derived_class, describe
from gigachad.sandbox.inside.values import Codec

CODE_FILE = "<answer>"
# Through these, a function or a generator would lead to its globals, frames or source.
_INTERNAL = re.compile(r"__(?!(name|qualname|doc)__$)|(gi|cr|ag|tb)_|f_(back|globals|locals|code)")
_BINARY = ("lt", "le", "gt", "ge", "add", "sub", "mul", "truediv", "floordiv", "mod", "pow")
_OPERATORS = (*_BINARY, "neg", "abs", "contains")
_TRUSTED = (*_OPERATORS, "eq", "hash")


def _public(action: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(target: Any, name: str, *value: Any) -> Any:
        if _INTERNAL.match(name):
            raise AttributeError(name)
        return action(target, name, *value)

    return guarded


def _equal(left: Any, right: Any) -> bool:
    return bool(left == right) and not left == object()  # noqa: SIM201


_ACTIONS: dict[str, Callable[..., Any]] = {
    "call": lambda target, args, kwargs: target(*args, **kwargs),
    "getattr": _public(getattr),
    "setattr": _public(setattr),
    "eq": _equal,
    "instancecheck": lambda kind, value: isinstance(value, kind),
    "deepcopy": copy.deepcopy,
    "enter": lambda target: target.__enter__(),
    "exit": lambda target, *error: target.__exit__(*error),
    **{action.__name__: action for action in (iter, next, len, str, repr, bool, hash, reversed)},
    **{name: getattr(operator, name) for name in (*_OPERATORS, "getitem", "setitem", "delitem")},
}


class Proxy:
    """An object in the other process."""

    __slots__ = ("__dict__", "_handle", "_link")
    _link: "Link"
    _handle: int

    def __init__(self, link: "Link", handle: int) -> None:
        object.__setattr__(self, "_link", link)
        object.__setattr__(self, "_handle", handle)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        self._link.calls += 1
        return self._link.ask("call", self, args, kwargs)

    def __eq__(self, other: object) -> bool:
        return self is other or (self._link.trusts_operators and self._link.ask("eq", self, other))

    def __hash__(self) -> int:
        return int(self._link.ask("hash", self))

    def __deepcopy__(self, memo: object) -> Any:
        return self._link.ask("deepcopy", self)


def _forward(name: str) -> Callable[..., Any]:
    def method(self: Proxy, *args: Any) -> Any:
        if name not in _OPERATORS or self._link.trusts_operators:
            return self._link.ask(name, self, *args)
        if name == "contains":
            return any(item == args[0] for item in self._link.ask("iter", self))
        raise TypeError("the result is an object of the code's own, where plain data is expected")

    return method


for _name in _ACTIONS.keys() - {"call", "eq", "hash", "deepcopy"}:
    setattr(Proxy, f"__{_name}__", _forward(_name))


class Link:
    """One end of the pipes. While it waits for an answer, it serves the other end's calls."""

    def __init__(self, incoming: int, outgoing: int, on_broken: Callable[[], NoReturn]) -> None:
        self._incoming = open(incoming, "rb")  # noqa: SIM115
        self._outgoing = open(outgoing, "wb")  # noqa: SIM115
        self._on_broken = on_broken
        self._exported: dict[int, Any] = {}
        self._handles: dict[int, int] = {}
        self._imported: dict[int, Any] = {}
        self._origins: dict[int, int] = {}
        self._classes: dict[tuple[Any, ...], type] = {}
        self._lasting = Codec(self)
        self._is_apart = False
        """Whether a call made now must leave `_lasting` alone, and have a codec of its own."""
        self.actions = dict(_ACTIONS)
        self.calls = 0
        self.trusts_operators = False
        """Whether the other end may decide what its own objects equal, or are less than."""
        self.trusts_class: Callable[[str], bool] = lambda name: False
        """The same, by its name, for a subclass of a built-in type."""

    def ask(self, action: str, *args: Any) -> Any:
        # Building a set of proxies asks for their hashes, in the middle of another message.
        lasts = not self._is_apart and self._lasting.shared.allowance > 0
        codec = self._lasting if lasts else Codec(self)
        self._send(["ask", action, lasts, self._code(codec.pack, list(args))])
        reply = self.serve()
        try:
            outcome, packed = reply
            [value] = self._code(codec.unpack, *packed)
            if outcome == "return":
                return value
            error = _rebuild(*value)
        except Exception:
            self._on_broken()
        raise error

    def serve(self) -> Any:
        """Answer calls until a reply arrives."""
        while True:
            try:
                message = json.loads(self._incoming.readline())
                if message[0] != "ask":
                    return message
                _, name, lasts, packed = message
                if lasts and self._is_apart:
                    self._on_broken()
                codec = self._lasting if lasts else Codec(self)
                action, args = self.actions[name], self._code(codec.unpack, *packed)
                # The other end may act only on objects that it was handed.
                if name in _ACTIONS and id(args[0]) not in self._handles:
                    self._on_broken()
            except Exception:
                self._on_broken()
            self._send(self._answer(codec, action, args, lasts))

    def _answer(
        self, codec: Codec, action: Callable[..., Any], args: list[Any], lasts: bool
    ) -> list[Any]:
        outer, self._is_apart = self._is_apart, self._is_apart or not lasts
        try:
            outcome, value = "return", action(*args)
        except BaseException as error:
            outcome, value = "raise", _describe(error)
        self._is_apart = outer
        args.clear()  # So that only what the action kept stays shared.
        return [outcome, self._code(codec.pack, [value])]

    def _code(self, step: Callable[..., list[Any]], *args: Any) -> list[Any]:
        outer, self._is_apart = self._is_apart, True
        try:
            return step(*args)
        except BaseException:
            self._lasting.shared.allowance = -sys.maxsize  # The two ends' numbers may now differ.
            raise
        finally:
            self._is_apart = outer

    def _send(self, message: list[Any]) -> None:
        try:
            self._outgoing.write(json.dumps(message).encode() + b"\n")
            self._outgoing.flush()
        except OSError:
            self._on_broken()

    def export(self, value: Any) -> list[Any]:
        if id(value) in self._origins:
            return ["yours", self._origins[id(value)]]
        is_class = isinstance(value, type)
        home = (value.__module__, value.__name__) if is_class else None
        if home and _shared_class(*home) is value:
            return ["class", *home]
        handle = self._handles.setdefault(id(value), len(self._handles))
        self._exported[handle] = value
        if is_class and issubclass(value, BaseException):
            bases = [base for base in value.__bases__ if issubclass(base, BaseException)]
            return ["error", handle, value.__name__, [self.export(base) for base in bases]]
        return ["mine", handle]

    def resolve(self, reference: list[Any]) -> Any:
        kind, handle, *details = reference
        if kind == "yours":
            return self._exported[handle]
        if kind == "class":
            return _shared_class(handle, details[0]) or Exception
        if handle not in self._imported:
            stand_in: Any = Proxy(self, handle)
            if kind == "error":
                bases = tuple(map(self.resolve, details[1]))
                stand_in = type(details[0], bases, {"__str__": _remote_text})
            self._imported[handle], self._origins[id(stand_in)] = stand_in, handle
        return self._imported[handle]

    def export_derived(self, value: Any, base: type) -> list[Any]:
        kind: type = type(value)
        return [self.export(value), *describe(kind, base)]

    def resolve_derived(self, reference: list[Any], base: type, *data: Any) -> Any:
        (kind, handle), classes, overrides = reference
        if kind == "yours":
            return self._exported[handle]
        if handle not in self._imported:
            trusted = _TRUSTED if any(map(self.trusts_class, classes)) else None
            if (key := (base, classes[0], trusted, *overrides)) not in self._classes:
                self._classes[key] = derived_class(
                    classes[0], base, overrides, ask=self.ask, linked=self._origins, trusted=trusted
                )
            maker: Any = tuple if issubclass(base, tuple) else base
            stand_in = maker.__new__(self._classes[key], *data)
            self._imported[handle], self._origins[id(stand_in)] = stand_in, handle
        return self._imported[handle]


def _shared_class(module: str, name: str) -> type | None:
    """A built-in type, or an exception of the standard library: both ends have their own."""
    if module.partition(".")[0] not in sys.stdlib_module_names:
        return None
    found = getattr(sys.modules.get(module), name, None)
    if isinstance(found, type) and (module == "builtins" or issubclass(found, BaseException)):
        return found
    return None


def _describe(error: BaseException) -> tuple[Any, ...]:
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == CODE_FILE]
    fields = {name: value for name, value in vars(error).items() if not name.startswith("_")}
    return type(error), error.args, fields, str(error), lines[-1] if lines else None


def _rebuild(
    kind: type[BaseException], args: tuple[Any, ...], fields: dict[str, Any], text: str, line: Any
) -> BaseException:
    error = kind.__new__(kind, *args)
    error.args = args
    vars(error).update(fields, _remote_text=str(text), _remote_line=line)
    if not isinstance(error, BaseException):
        raise TypeError(kind)
    return error


def _remote_text(error: BaseException) -> str:
    return str(vars(error).get("_remote_text", BaseException.__str__(error)))
