import ast
import re
from pathlib import Path

import pytest

import gigachad
from gigachad import load_config

PACKAGE = Path(gigachad.__file__).parent
CONFIG = load_config()
SHARED = CONFIG.helpers["wound"].diagnoses
CODE_ARGUMENT = {"Refusal": 1, "Verdict": 1, "Fault": 0, "_fault_at": 1}


def codes_in(path):
    """Literal codes given to a constructor, returned before a reason, or assigned to `code`."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        places = []
        if isinstance(node, ast.Call):
            places = [keyword.value for keyword in node.keywords if keyword.arg == "code"]
            if (index := CODE_ARGUMENT.get(getattr(node.func, "id", ""))) is not None:
                places += node.args[index : index + 1]
        elif isinstance(node, ast.Return) and isinstance(node.value, ast.Tuple):
            places = node.value.elts[:1] if len(node.value.elts) == 2 else []
        for place in places:
            for leaf in [place.body, place.orelse] if isinstance(place, ast.IfExp) else [place]:
                if isinstance(leaf, ast.Constant) and re.fullmatch(r"[a-z_]{3,}", str(leaf.value)):
                    yield leaf.value


def modules_of(name, seen):
    """A route's check, with the modules of routes/ that it imports."""
    path = PACKAGE.parent / f"{name.replace('.', '/')}.py"
    if name.startswith("gigachad.routes.") and path not in seen:
        seen.add(path)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                modules_of(node.module, seen)
    return seen


@pytest.mark.parametrize("route", CONFIG.writing_routes)
def test_a_routes_diagnoses_are_those_of_its_codes(route):
    organ = CONFIG.route(route)
    codes = {c for path in modules_of(organ.verifier.split(":")[0], set()) for c in codes_in(path)}
    # The scorers' codes never steer, and the route of two fields has no operators.
    unused = {"missing_phrase", "wrong_choice", *["bad_operator"] * ("contradiction" in route)}
    assert set(organ.diagnoses) == codes - SHARED.keys() - unused


def test_every_shared_code_has_a_diagnosis():
    folders = ("checks", "parsing", "sandbox")
    codes = {c for f in folders for path in (PACKAGE / f).rglob("*.py") for c in codes_in(path)}
    assert {"too_deep", "loop", "no_code"} <= codes <= SHARED.keys()
