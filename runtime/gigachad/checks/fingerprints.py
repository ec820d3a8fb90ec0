"""A hash of the rules that decide an organ's verdicts."""

import re
import sys
from functools import cache
from pathlib import Path

from gigachad.core.digest import digest
from gigachad.core.organ import Organ
from gigachad.core.usercode import load_object

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(
    r"^ *from gigachad\.((?:verifiers|parsing|sandbox)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE
)


def fingerprint(organ: Organ) -> str:
    """Covers the verifier's module, the judging code that it imports, and the schema."""
    sources = [_built_in_source("verifiers")]
    for reference in filter(None, (organ.verifier, organ.model_class)):
        module = reference.rpartition(":")[0]
        if module.startswith("gigachad.checks."):
            sources.append(_built_in_source(module.removeprefix("gigachad.")))
            continue
        declared = load_object(reference, organ.root)
        # A function may be defined in one module and named through another.
        for name in dict.fromkeys((module, getattr(declared, "__module__", module))):
            if file := getattr(sys.modules.get(name), "__file__", None):
                sources.append(_source(Path(file)))
    return digest([organ.verifier, organ.schema, sources])


def _source(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


@cache
def _built_in_source(module: str) -> str:
    sources: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        stem = _PACKAGE.joinpath(*name.split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if name not in sources and path.is_file():
            sources[name] = _source(path)
            for parent, names in _IMPORT.findall(sources[name]):
                pending += [parent, *(f"{parent}.{child}" for child in re.findall(r"\w+", names))]
    return digest(sources)
