import ast
import re
from pathlib import Path

import gigachad
from gigachad import Verdict, verify
from gigachad.pipeline.repair.diagnoses import DIAGNOSES, diagnose

PACKAGE = Path(gigachad.__file__).parent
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


def test_every_code_has_a_diagnosis():
    folders = ("verifiers", "parsing", "sandbox")
    codes = {c for f in folders for path in (PACKAGE / f).rglob("*.py") for c in codes_in(path)}
    assert {"too_deep", "echo", "number_changed", "no_code", "weak_tests"} <= codes
    assert codes - DIAGNOSES.keys() == set()


def test_a_diagnosis_does_not_quote_the_answer():
    verdict = verify("router", "zebra", "Hello")
    assert "zebra" in verdict.reason
    assert "zebra" not in diagnose(verdict)


def test_an_unknown_code_falls_back_on_its_reason():
    assert diagnose(Verdict(False, "bad_vat", "VAT must be 20%.")) == "VAT must be 20%."
