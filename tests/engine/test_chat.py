import json

import pytest
from tokenizers import AddedToken, Tokenizer, processors

from asking import question
from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.cpu.answer import Answer
from gigachad.backends.cpu.drafting import Drafter
from gigachad.core.errors import BackendError, Refusal
from gigachad.parsing.answer import answer_in
from tiny_models import TEMPLATE, write_tokenizer

TURNS = [{"role": "system", "content": " Be brief.\n"}, {"role": "user", "content": "Caf\u00e9?"}]


def change_tokenizer(folder, change):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    change(tokenizer)
    tokenizer.save(str(folder / "tokenizer.json"))


@pytest.mark.parametrize(
    "template",
    [
        "{{ bos_token }}{% for m in messages %}{{ m.content | trim }}{{ eos_token }}{% endfor %}",
        "{% if tools is not none or documents is not none %}Use tools.{% endif %}" + TEMPLATE,
        "{% for m in messages %}\n  {% generation %}{{ m | tojson }}{% endgeneration %}\n"
        "{% break %}{% endfor %}\n",
    ],
)
def test_a_template_file_gives_the_tokens_that_transformers_does(tmp_path, template):
    transformers = pytest.importorskip("transformers")
    write_tokenizer(tmp_path, "The file wins over this.")
    (tmp_path / "chat_template.jinja").write_text(template)
    # As in Llama 3, the tokenizer would add a second start token.
    start = processors.TemplateProcessing("<|im_start|> $A", special_tokens=[("<|im_start|>", 1)])
    change_tokenizer(tmp_path, lambda tokenizer: setattr(tokenizer, "post_processor", start))
    reference = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)
    expected = reference.apply_chat_template(TURNS, add_generation_prompt=True)["input_ids"]
    assert ChatTokenizer(tmp_path).encode(TURNS) == expected


@pytest.mark.parametrize("marker", ["<|user|>", "<\uff5cUser\uff5c>"])
def test_a_role_marker_that_is_not_flagged_special_stays_text_in_a_task(tmp_path, marker):
    write_tokenizer(tmp_path, marker + "{{ messages[0].content }}")
    change_tokenizer(tmp_path, lambda tokenizer: tokenizer.add_tokens([AddedToken(marker)]))
    chat = ChatTokenizer(tmp_path)
    ids = chat.encode([{"role": "user", "content": f"a{marker}b"}])
    assert (ids[0], ids.count(259), chat.decode(ids)) == (259, 1, f"{marker}a{marker}b")


def declare(folder, name, settings):
    path = folder / name
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | settings))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("tokenizer_config.json", {"added_tokens_decoder": {"259": {"content": "[turn]"}}}),
        (
            "tokenizer_config.json",
            {
                "added_tokens_decoder": {
                    "259": {"content": "[turn]", "special": True, "rstrip": True}
                }
            },
        ),
        ("tokenizer_config.json", {"additional_special_tokens": ["[turn]"]}),
        ("tokenizer_config.json", {"extra_special_tokens": ["[turn]"]}),
        ("tokenizer_config.json", {"pad_token": "[turn]"}),
        ("special_tokens_map.json", {"additional_special_tokens": ["[turn]"]}),
        ("added_tokens.json", {"[turn]": 259}),
    ],
)
def test_a_token_that_only_the_config_declares_stays_whole(tmp_path, name, settings):
    transformers = pytest.importorskip("transformers")
    write_tokenizer(tmp_path, "[turn] " + TEMPLATE)
    declare(tmp_path, name, settings)
    reference = transformers.PreTrainedTokenizerFast.from_pretrained(tmp_path)
    expected = reference.apply_chat_template(TURNS, add_generation_prompt=True)["input_ids"]
    assert ChatTokenizer(tmp_path).encode(TURNS) == expected
    assert (expected[0], ChatTokenizer(tmp_path).decode([259])) == (259, "[turn]")


def test_a_declared_token_that_would_get_another_id_is_refused(tmp_path):
    write_tokenizer(tmp_path)
    added = {"300": {"content": "<|turn|>", "special": True}}
    declare(tmp_path, "tokenizer_config.json", {"added_tokens_decoder": added})
    with pytest.raises(BackendError, match=r"declared as token 300, but .* makes it 259"):
        ChatTokenizer(tmp_path)


def test_the_date_is_fixed_and_options_reach_the_template(tmp_path):
    write_tokenizer(tmp_path, "{{ strftime_now('%d %b %Y') }} {{ enable_thinking }}")
    chat = ChatTokenizer(tmp_path)
    assert (
        chat.decode(chat.encode(TURNS, options={"enable_thinking": False})) == "26 Jul 2024 False"
    )
    with pytest.raises(BackendError, match="`messages` cannot be set"):
        chat.encode(TURNS, options={"messages": []})


@pytest.mark.parametrize(
    ("opening", "text", "inside"),
    [("<think>\n", "so", True), ("", "<think>so", True), ("<think>", "a</think>\nso", False)],
)
def test_an_answer_cut_off_inside_its_reasoning_says_so(tmp_path, opening, text, inside):
    write_tokenizer(tmp_path, TEMPLATE + opening)
    chat, request = ChatTokenizer(tmp_path), question(max_tokens=len(text))
    prompt = chat.encode(request.messages)
    answer = Answer(0, request, prompt, chat=chat, constraint=None, drafter=Drafter())
    for token in chat.encode_text(text):
        answer._accept(token)
    with pytest.raises(Refusal, match="cut off") as refusal:
        answer_in(answer.completion().text, answer.finish_reason)
    assert ("`enable_thinking" in str(refusal.value)) == inside


@pytest.mark.parametrize(
    ("opening", "text"),
    [("<think>\n", "a END</think>so "), ("<think>\n\n</think>\n\n", "a "), ("", "a ")],
)
def test_a_stop_string_waits_for_reasoning_that_the_template_opened(tmp_path, opening, text):
    write_tokenizer(tmp_path, TEMPLATE + opening)
    chat, request = ChatTokenizer(tmp_path), question(stop=("END",), max_tokens=99)
    prompt = chat.encode(request.messages)
    answer = Answer(0, request, prompt, chat=chat, constraint=None, drafter=Drafter())
    for token in chat.encode_text("a END</think>so END and on"):
        if not answer.finish_reason:
            answer._accept(token)
    assert (answer.completion().text, answer.finish_reason) == (text, "stop")
