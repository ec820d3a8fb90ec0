"""Which markers a `-m` expression asks for. pytest keeps its own parser private."""

import re

_TOKEN = re.compile(
    r"""(?!(?:not|and|or)\b)(\w+)\s*\((?:"[^"]*"|'[^']*'|[^()"'])*\)|[()]|[^\s()]+"""
)


def asked_for(expression: str) -> dict[str, bool]:
    """Each marker that is not negated, and whether it is narrowed by arguments, as in `a(x=1)`."""
    asked: dict[str, bool] = {}
    groups, negated = [False], False
    for token in _TOKEN.finditer(expression):
        match token[0]:
            case "not":
                negated = not negated
                continue
            case "(":
                groups.append(negated)
            case ")":
                groups = groups[:-1] or groups
            case word if word not in ("and", "or") and not negated:
                asked[token[1] or word] = bool(token[1])
        negated = groups[-1]
    return asked
