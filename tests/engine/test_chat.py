import json

import pytest
from tokenizers import AddedToken, Tokenizer, processors

from asking import question
from gigachad.backends.chat import ChatTokenizer
from gigachad.backends.cpu.answer import Answer
from gigachad.backends.cpu.drafting import Drafter
from gigachad.core.errors import BackendError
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


def test_a_control_token_that_only_the_config_declares_is_refused(tmp_path):
    write_tokenizer(tmp_path)
    added = {"259": {"content": "<|turn|>", "special": True}}
    settings = {"chat_template": "<|turn|>" + TEMPLATE, "added_tokens_decoder": added}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    with pytest.raises(BackendError, match=r"<\|turn\|>, which tokenizer\.json lacks"):
        ChatTokenizer(tmp_path).encode(TURNS)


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
