import pytest

from gigachad import GigachadError
from gigachad.config import load_config
from gigachad.pipeline.dispatch import dispatch

REQUESTS = {
    "ariz": [
        "A kettle must boil fast, but a stronger element trips the fuse. Resolve.",
        "Solve this engineering problem: the pipe corrodes when hot.",
        "Thicker walls keep the heat in but cost floor space.",
        "Problem: a pipe must be wide for flow but narrow to fit. Resolve the contradiction.",
        "The function of a valve is to seal, but a tighter seal wears faster.",
        "Cladding should be thin to pass heat, and thick so that gas stays in.",
    ],
    "code_skeleton": [
        "Problem: given an array of integers, return two that sum to k, but use each once.",
        "Problem: given an array of ints, return the two that sum to k.",
        "Write a function that extracts claims from text",
        "Write a function that fixes invalid JSON like {a:1}",
        "Write a function add(a, b) and unit tests for it",
        'def f(x):\n    """Add more tests."""\n',
        "Problem: Ann must eat a sweet a day but at most k.\nInput\n3 2\nOutput\n3",
    ],
    "test_writer": [
        "Write pytest tests for this function:\ndef f(x):\n    return x",
        "Add tests to cover `slug`",
    ],
    "json_repair": [
        "{a:1,b:2,}",
        "[1, 2,",
        "Fix this: {a:1,}",
        "This JSON is broken: [1 2]",
        "Make this valid JSON: {x: 'write a function'}",
        'Why won\'t this parse? {"a": 1,}',
    ],
    "renderer": ['Render this record: {"a": 1}'],
    "claim_extractor": [
        "Extract the claims: The dam must hold, but it leaks.",
        "Extract claims from: We write code.",
    ],
    "cache_matcher": ["Query: tides\nCandidates:\nc1: tide times"],
    "contradiction_extractor": ["State the contradictions: a bigger sail is fast but tips."],
    "triz_operator": ["Which TRIZ principles suit a zip that jams?"],
    "router": ["Which route should handle this: fix my JSON"],
    "identity": ["Who are you?", "What is your name?", "Are you a robot?"],
    "unsupported": [
        "",
        "What is the capital of France?",
        "I like tea but my sister wants coffee",
        "The problem: my function should return a list but returns None.",
        "The travelling salesman problem: the algorithm must be exact but quick. Resolve.",
    ],
}


@pytest.mark.parametrize(("route", "text"), [(r, t) for r in REQUESTS for t in REQUESTS[r]])
def test_requests(route, text, tmp_path):
    assert dispatch(load_config(tmp_path), text).route == route


def test_an_explicit_route_wins_and_chat_takes_the_rest(tmp_path):
    config = load_config(tmp_path)
    assert dispatch(config, "{a:1}", "ariz").route == "ariz"
    assert dispatch(config, "Hello", allow_chat=True).route == "chat"
    with pytest.raises(GigachadError, match="unknown route"):
        dispatch(config, "Hello", "nowhere")


def test_an_instruction_after_long_data_is_found(tmp_path):
    text = "The tide rose. " * 100_000 + "Extract the claims."
    assert dispatch(load_config(tmp_path), text).route == "claim_extractor"


def test_a_projects_pattern_comes_first(tmp_path):
    declaration = '[organs.bill]\nprompt = "p"\nschema = {{}}\nmatch = "{}"'
    (tmp_path / "gigachad.toml").write_text(declaration.format("invoice"))
    assert dispatch(load_config(tmp_path), "Fix this JSON: {Invoice: 1}").route == "bill"
    (tmp_path / "gigachad.toml").write_text(declaration.format("("))
    with pytest.raises(GigachadError, match=r"organs\.bill\.match"):
        dispatch(load_config(tmp_path), "x")
