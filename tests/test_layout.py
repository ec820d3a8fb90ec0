"""The rules of the layout that import-linter cannot state."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import grimp
import pytest

import gigachad

ROOT = Path(__file__).parents[1]
PACKAGES = [ROOT / "runtime/gigachad", ROOT / "kernels/gigachad_kernels", ROOT / "pytest_gigachad"]
SOURCES = sorted(path for package in PACKAGES for path in package.rglob("*.py"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
ROUTES = set(PROJECT["entry-points"]["gigachad.routes"])
ORDINARY_WORDS = {"chat", "identity", "renderer", "router"}
COINED = re.compile(rf"(?<![a-z])({'|'.join(ROUTES - ORDINARY_WORDS)})(?![a-z])")

# What the docs of 0.1.0 showed, and the files that its `gigachad init` wrote.
PROMISED = """
    gigachad:Refusal gigachad:Verdict gigachad:extract_code gigachad:parse_json
    gigachad:repair_json gigachad:run gigachad:verify gigachad:strategies.valid_answers
    gigachad:ledger.organ_fingerprint gigachad:taskfiles.load_tasks gigachad:trace.read_trace
    gigachad.audit:audit_route gigachad.config:load_config gigachad.determinism:Determinism
    gigachad.fuzz.properties:fuzz_route gigachad.fuzz.properties:fuzz_shim
    gigachad.ledger:organ_fingerprint gigachad.parsing.salvage:salvage_members
    gigachad.sandbox:run_tests gigachad.strategies:valid_answers gigachad.taskfiles:load_suite
    gigachad.taskfiles:load_tasks gigachad.trace:read_trace
    gigachad.taskfiles:read_rows gigachad.strategies:damaged_answers gigachad.strategies:tasks
    gigachad.strategies:damaged_json gigachad.strategies:arbitrary_text
    gigachad.strategies:json_values gigachad.strategies:json_documents
    gigachad.strategies:schema_values gigachad_kernels:conductance gigachad_kernels:prune
"""


def nodes_of(tree, kind):
    return [node for node in ast.walk(tree) if isinstance(node, kind)]


def routes_named(source):
    """An ordinary word counts only as a whole string; a coined name counts in any of the code."""
    tree, found = ast.parse(source), set()
    docstrings = {statement.value for statement in nodes_of(tree, ast.Expr)}
    for node in set(ast.walk(tree)) - docstrings:
        if isinstance(node, ast.Constant) and node.value in ROUTES:
            found.add(node.value)
        for _, text in ast.iter_fields(node):
            found.update(COINED.findall(text.lower()) if isinstance(text, str) else ())
    return found


def names_used(source):
    """Every dotted name that is imported from this project's library or plugin."""
    tree, names = ast.parse(source), set()
    for node in nodes_of(tree, ast.Import):
        names |= {alias.name for alias in node.names}
    for node in nodes_of(tree, ast.ImportFrom):
        names |= {f"{node.module}.{alias.name}" for alias in node.names}
    for node in nodes_of(tree, ast.Attribute):
        if isinstance(node.value, ast.Name) and node.value.id == "gigachad":
            names.add(f"gigachad.{node.attr}")
    return {name for name in names if name.split(".")[0] in ("gigachad", "pytest_gigachad")}


def offences(paths, find):
    found = {str(path.relative_to(ROOT)): find(path.read_bytes()) for path in paths}
    assert found
    return {path: names for path, names in found.items() if names}


@pytest.mark.parametrize(
    ("source", "named"),
    [
        ("if route in ('chat', 'other'): pass", {"chat"}),
        ("from gigachad.routes.ariz.check import MOVES", {"ariz"}),
        ("ARIZ_FIELDS = f'{x}.json_repair'", {"ariz", "json_repair"}),
        ("'''Such as ariz.'''\nchat = router('no chat template').summarize()", set()),
    ],
)
def test_a_route_is_told_from_an_ordinary_word(source, named):
    assert routes_named(source) == named


def test_only_the_routes_name_a_route():
    outside = [path for path in SOURCES if not path.is_relative_to(PACKAGES[0] / "routes")]
    assert offences(outside, routes_named) == {}


@pytest.mark.parametrize("folder", ["suites", "examples/extension"])
def test_clients_use_only_public_names(folder):
    public = {"gigachad", *(f"gigachad.{name}" for name in gigachad.__all__)}
    assert offences((ROOT / folder).rglob("*.py"), lambda text: names_used(text) - public) == {}


def test_every_public_and_promised_name_loads():
    """In a fresh process, where no other import has put a submodule on the package."""
    names = [*PROMISED.split(), *(f"gigachad:{name}" for name in gigachad.__all__)]
    script = "import pkgutil, sys; list(map(pkgutil.resolve_name, sys.argv[1:]))"
    subprocess.run([sys.executable, "-c", script, *names], check=True)


def test_no_module_imports_itself_by_way_of_others():
    """import-linter compares siblings, so it misses a cycle through a package's `__init__`."""
    graph = grimp.build_graph(*(package.name for package in PACKAGES), cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) == len(SOURCES)


def test_at_most_one_class_is_named_case():
    def cases(text):
        return [node for node in nodes_of(ast.parse(text), ast.ClassDef) if node.name == "Case"]

    assert sum(map(len, offences(SOURCES, cases).values())) <= 1


@pytest.mark.parametrize("script", sorted(ROOT.glob("benchmarks/*.py")), ids=lambda path: path.name)
def test_what_a_benchmark_imports_from_the_project_exists(script):
    """No other test runs them, and each published figure names one."""
    missing = [
        f"{node.module}.{alias.name}"
        for node in ast.walk(ast.parse(script.read_bytes()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("gigachad")
        for alias in node.names
        if not hasattr(module := import_module(node.module), alias.name)
        and not (hasattr(module, "__path__") and find_spec(f"{node.module}.{alias.name}"))
    ]
    assert missing == []
