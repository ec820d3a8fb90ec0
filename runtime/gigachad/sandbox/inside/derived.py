"""The class that stands for the other process's subclass of a built-in type.

An instance holds a copy of the data, which decides what it equals, and asks the original for
whatever else it has.
"""

from collections.abc import Callable, Container, Iterable
from functools import cache
from typing import Any

# None of these is shown what the tests compare the result with.
_BLIND = {
    *("str", "repr", "len", "bool", "iter", "next", "reversed", "enter", "exit"),
    *("getitem", "setitem", "delitem"),
}
Ask = Callable[..., Any]


@cache
def describe(kind: type, base: type) -> tuple[list[str], list[str]]:
    """The names of its own classes, and the methods of `base` or of Python that they define."""
    own = [one for one in kind.__mro__ if one not in base.__mro__]
    names = {name for one in own for name, value in vars(one).items() if value is not None}
    overrides = (name for name in names if name.startswith("__") or hasattr(base, name))
    return [one.__name__ for one in own], sorted(overrides)


def derived_class(
    name: str,
    base: type,
    overrides: Iterable[str],
    *,
    ask: Ask,
    linked: Container[int],
    trusted: Container[str] | None,
) -> type:
    """`linked` has the ids of instances with an original: one made here, as a copy, has none.

    `trusted` is the actions that the class may decide, or None if it may override only `_BLIND`.
    """

    def fetch(self: Any, attribute: str) -> Any:
        if attribute.startswith("__") or id(self) not in linked:
            return getattr(super(made, self), attribute)
        return ask("getattr", self, attribute)

    def forward(action: str) -> Callable[..., Any]:
        def method(self: Any, *args: Any) -> Any:
            if id(self) in linked:
                return ask(action, self, *args)
            return getattr(super(made, self), f"__{action}__")(*args)

        return method

    def forward_named(attribute: str) -> property:
        return property(lambda self: fetch(self, attribute))

    members: dict[str, Any] = {"__getattr__": fetch, "__setattr__": forward("setattr")}
    members["__hash__"] = base.__hash__
    for override in overrides:
        action = override.removeprefix("__").removesuffix("__")
        if action == override:
            if trusted is not None:
                members[override] = forward_named(override)
        elif action == "missing":
            members["__getitem__"] = forward("getitem")
        elif action in _BLIND or action in (trusted or ()):
            members[override] = forward(action)
    if "__eq__" in members:
        members["__ne__"] = lambda self, other: not self == other  # noqa: SIM201
    made: Any = type(name, (base,), members)
    return made  # type: ignore[no-any-return]
