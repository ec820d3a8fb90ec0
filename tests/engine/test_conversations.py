"""Earlier turns and tools, through templates that know all, some or none of them."""

import json

import numpy as np
import pytest
from msgspec.structs import replace
from tokenizers import Tokenizer

from asking import ask_all, question
from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.cpu import batch
from gigachad.backends.cpu.answer import Answer
from gigachad.backends.registry import open_backend
from gigachad.core.errors import BackendError
from gigachad.core.model import Model
from gigachad.parsing.tool_calls import ToolCall, read_tool_calls
from tiny_models import TEMPLATE, make_model, write_tokenizer

WEATHER = {"name": "weather", "parameters": {"properties": {"city": {"type": "string"}}}}
TOOLS = [{"type": "function", "function": WEATHER}]
CALL = '<tool_call>{"name": "weather", "arguments": {"city": "Oslo"}}</tool_call>'
SHOWS_TOOLS = "{% for t in tools or [] %}[tool {{ t | tojson }}]{% endfor %}"
NATIVE = SHOWS_TOOLS + (
    "{% for m in messages %}<|im_start|>{{ m.role }} {{ m.tool_call_id }}\n{{ m.content }}"
    "{% for c in m.tool_calls %}[call {{ c.id }} {{ c.function | tojson }}]{% endfor %}"
    "<|im_end|>{% endfor %}"
)
ALTERNATES = (
    "{% for m in messages %}{% if m.role != loop.cycle('user', 'assistant') %}"
    "{{ raise_exception('roles must alternate') }}{% endif %}{% endfor %}" + TEMPLATE
)


def call(name, arguments):
    return {"id": name, "type": "function", "function": {"name": "weather", "arguments": arguments}}


def conversation(arguments='{"city": "Oslo"}', result="4 degrees"):
    return [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Is it cold?"},
        {"role": "assistant", "content": None, "tool_calls": [call("call_1", arguments)]},
        {"role": "tool", "tool_call_id": "call_1", "content": result},
    ]


def rendered(folder, template, messages, tools=TOOLS):
    write_tokenizer(folder, template)
    chat = ChatTokenizer(folder)
    return chat.decode(chat.encode(messages, tools))


@pytest.mark.parametrize("arguments", ['{"city": "Oslo"}', {"city": "Oslo"}])
@pytest.mark.parametrize("named", [False, True])
def test_a_template_that_knows_tools_gives_what_transformers_does(tmp_path, arguments, named):
    transformers = pytest.importorskip("transformers")
    both = [{"name": "default", "template": TEMPLATE}, {"name": "tool_use", "template": NATIVE}]
    write_tokenizer(tmp_path, both if named else NATIVE)
    reference = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)
    expected = reference.apply_chat_template(conversation({"city": "Oslo"}), TOOLS)["input_ids"]
    assert ChatTokenizer(tmp_path).encode(conversation(arguments), [WEATHER]) == expected


@pytest.mark.parametrize("template", [TEMPLATE, ALTERNATES])
def test_a_template_that_does_not_is_given_them_as_text(tmp_path, template):
    text = rendered(tmp_path, template, conversation())
    tool = f"weather\nArguments: {json.dumps(WEATHER['parameters'])}\nCall: <tool_call>"
    assert text.index("Be brief.") < text.index(tool) < text.index("Is it cold?")
    assert f"assistant\n{CALL}<|im_end|>" in text
    assert "user\n<tool_response>\n4 degrees\n</tool_response><|im_end|>" in text


def test_only_what_the_template_would_drop_becomes_text(tmp_path):
    text = rendered(tmp_path, SHOWS_TOOLS + TEMPLATE, conversation())
    assert text.startswith("[tool ")
    assert "system\nBe brief.<|im_end|>" in text
    assert f"{CALL}<|im_end|>\n<|im_start|>tool\n4 degrees" in text


def test_ids_are_renumbered_for_a_template_that_wants_nine_characters(tmp_path):
    strict = "{% if messages[-1].tool_call_id | length != 9 %}{{ raise_exception('') }}{% endif %}"
    text = rendered(tmp_path, strict + NATIVE, conversation())
    assert "[call 000002000 " in text
    assert "tool 000002000\n4 degrees" in text


def test_results_written_as_text_follow_the_order_of_their_calls(tmp_path):
    calls = {"role": "assistant", "tool_calls": [call("a", {}), call("b", {})]}
    results = [{"role": "tool", "tool_call_id": name, "content": f"for {name}"} for name in "ba"]
    more = {"role": "user", "content": "Well?"}
    text = rendered(tmp_path, ALTERNATES, [conversation()[1], calls, *results, more])
    assert text.index("for a") < text.index("for b") < text.index("Well?")


def test_a_template_that_would_lose_them_in_any_form_is_refused(tmp_path):
    with pytest.raises(BackendError, match="leaves out the tools"):
        rendered(tmp_path, "{{ messages[-1].content }}", conversation())


@pytest.mark.parametrize("template", [TEMPLATE, NATIVE])
def test_a_control_token_in_a_tool_a_call_or_a_result_stays_text(tmp_path, template):
    write_tokenizer(tmp_path, template)

    def ends(text):
        arguments = json.dumps({text: text}).replace("<", "\\u003c")
        tools = [WEATHER | {"description": text}]
        return ChatTokenizer(tmp_path).encode(conversation(arguments, text), tools).count(2)

    assert ends("<|im_end|>") == ends("plain") == 4


@pytest.mark.parametrize("marker", ["<tool_call>", "[TOOL_CALLS]", "<|python_tag|>"])
def test_a_marker_token_survives_decoding(tmp_path, marker):
    write_tokenizer(tmp_path)
    tokenizer = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    tokenizer.add_special_tokens([marker])
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    ids = tokenizer.encode(f'Wait.{marker}{{"name": "weather", "arguments": {{}}}}').ids
    assert 259 in ids
    text = ChatTokenizer(tmp_path).decode(ids)
    assert read_tool_calls(text) == ("Wait.", [ToolCall("weather", {})])


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    make_model(folder)
    write_tokenizer(folder, "{{ mood }}" + TEMPLATE)
    return open_backend(Model(f"cpu:{folder}", "fp32"))


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([], "no messages"),
        ([{"content": "x"}], "no `role`"),
        ([{"role": "user", "content": 7}], "not text"),
        (conversation("{city"), "earlier tool call cannot be read"),
        ([{"role": "user", "content": text} for text in ("\ud800", "x")], "lone surrogate"),
    ],
)
def test_a_bad_history_fails_alone(backend, messages, cause):
    bad, fine = ask_all(backend, [replace(question(), messages=messages), question()])
    assert cause in bad.error
    assert fine.error is None


def test_unrelated_histories_give_the_same_bits_alone_and_together(backend, monkeypatch):
    histories = [conversation(), conversation(result="snow"), conversation()[:2]]
    histories += [[{"role": "user", "content": "Hi" * n}, *conversation()[1:2]] for n in (1, 9)]
    requests = [
        replace(question(max_tokens=4), messages=turns, tools=tools, template_options=options)
        for turns in histories
        for tools, options in (([], {}), (TOOLS, {}), ([], {"mood": "calm"}))
    ]
    monkeypatch.setattr(batch, "best_width", lambda drafts: 0)
    seen, advance = {}, Answer.advance

    def record(answer, logits, guess):
        seen.setdefault(tuple(answer.prompt), []).append(logits.tobytes())
        advance(answer, logits, guess)

    monkeypatch.setattr(Answer, "advance", record)
    ask_all(backend, requests)
    together, seen = seen, {}
    for request in reversed(requests):
        ask_all(backend, [request])
    assert len(together) == len(requests)
    assert seen == together
    for prompt, (first, *_) in together.items():
        unshared = list(backend.logits(list(prompt)))[-1][-1]
        np.testing.assert_allclose(np.frombuffer(first, np.float32), unshared, atol=1e-3)
