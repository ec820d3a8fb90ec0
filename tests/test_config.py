import re
from pathlib import Path

import pytest

from gigachad.config import load_config
from gigachad.core.errors import GigachadError
from gigachad.core.organ import Example, Organ
from gigachad.core.settings import Config, Gates, Profile, Repair, Suite

# Keys and names recur here in comments, values and other tables, to mislead a search for a line.
START = '''\
# [suites.b] route = "x"
[suites.a]
tasks = "b.jsonl"
route = "ariz"

[organs.mine]
prompt = """
[suites.b]
route = polcy.
"""
'''


def load(folder, text):
    (folder / "gigachad.toml").write_bytes(text.encode())
    return load_config(folder)


def test_built_in_organs_and_profiles_need_no_file(tmp_path):
    config = load_config(tmp_path)
    assert config.route("ariz").answer == "json"
    assert set(config.profiles) >= {"default", "tiny", "gpu"}


def test_a_table_overrides_a_built_in_key_by_key(tmp_path):
    built_in = load_config(tmp_path).organs["ariz"]
    load(tmp_path, "[organs.ariz]\nmax_tokens = 9")
    (tmp_path / "below").mkdir()
    organ = load_config(tmp_path / "below").organs["ariz"]
    assert (organ.max_tokens, organ.prompt, organ.root) == (9, built_in.prompt, tmp_path)


def test_a_file_saved_on_windows_gives_the_same_prompts(tmp_path):
    assert load(tmp_path, "\ufeff" + START.replace("\n", "\r\n")) == load(tmp_path, START)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("more", "line", "cause"),
    [
        ("[suites.b]\npolcy = 'pick'", 12, "did you mean 'policy'"),
        ("[suites.b]\nroute = 'aris'", 12, "did you mean 'ariz'"),
        ("[suites.b]\npolicy = 'pik'", 12, "did you mean 'pick'"),
        ("[suites.b]\n\nlimit = 0", 13, ">= 1"),
        ("[suites]\nb = { 'limt' = 1 }", 12, "did you mean 'limit'"),
        ("[suite.b]", 11, "did you mean 'suites'"),
        ("[suites.my-suite]", 11, "letters, digits"),
        ("[suites.skip]", 11, "taken"),
        ("[gates.aa]", 11, "did you mean 'a'"),
        ("[gates.a]\nrescue_floor = 30", 12, "<= 1"),
        ("[repair]\nwound = 'no'", 12, "Expected `bool`"),
        ("[profiles.p]\nfallback = 'none'", 11, "`model`"),
        ("[profiles.tiny]\nmodel = 'gpt2'", 12, "cpu:REPO_OR_FOLDER"),
        ("[profiles.tiny]\nknown_failures.aa = []", 12, "unknown suite"),
        ("precision = 'int16'", 11, "unknown value 'int16'"),
        ("temperature = nan", 11, ">= 0"),
        ("root = '/'", 11, "unknown key"),
        ("match = '('", 11, "not a valid pattern"),
        ("template = 'no slot'", 11, "{input}"),
        ("constrain = true", 11, "no schema"),
        ("schema = 'absent.json'", 11, "absent.json: No such file"),
        ("[[organs.mine.examples]]\ninput = 'a'\nouput = 'b'", 13, "did you mean 'output'"),
        ("max_tokens = \n", 11, "not valid TOML"),
        ("stop = [\n", 11, "not valid TOML"),
    ],
)
def test_an_error_names_the_file_the_line_and_the_cause(tmp_path, more, line, cause, ending):
    with pytest.raises(GigachadError) as raised:
        load(tmp_path, (START + more).replace("\n", ending))
    assert str(raised.value).startswith(f"{tmp_path / 'gigachad.toml'}:{line}: ")
    assert cause in str(raised.value)


def test_endless_nesting_is_refused(tmp_path):
    with pytest.raises(GigachadError, match="nested too deeply"):
        load(tmp_path, "a = " + "[" * 5000)


def test_every_key_is_documented():
    page = (Path(__file__).parent.parent / "docs" / "reference.md").read_text()
    page = page.partition("\n## Configuration\n")[2].partition("\n## ")[0]
    tables = (Config, Profile, Organ, Example, Suite, Gates, Repair)
    keys = {key for table in tables for key in table.__struct_fields__}
    assert keys - set(re.findall(r"`\[?(\w+)", page)) <= {
        "name",
        "root",
        "model_class",
        "origin",
        "helpers",
    }


def test_an_organ_with_its_own_check_inherits_nothing_whatever_its_name(tmp_path):
    own = 'prompt = "Route it."\nschema = { type = "object" }\n'
    config = load(tmp_path, f"[organs.router]\n{own}[organs.wound]\n{own}")
    for name in ("router", "wound"):
        organ = config.route(name)
        assert (organ.examples, organ.max_tokens, organ.verifier) == ((), 256, None)
    assert config.helpers["wound"].temperature


def test_extends_inherits_from_an_installed_organ_or_the_projects_own(tmp_path):
    text = '[organs.b]\nextends = "a"\nmax_tokens = 9\n[organs.a]\nextends = "router"\nmatch = "x"'
    config = load(tmp_path, text)
    organ = config.route("b")
    assert (organ.examples, organ.max_tokens, organ.match) == (
        config.route("router").examples,
        9,
        None,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[organs.a]\nextends = "b"\n[organs.b]\nextends = "a"', "leads back"),
        ('[organs.a]\nextends = "routr"', "did you mean 'router'"),
        ('[organs.ariz]\nverifier = "own:check"', 'add extends = "ariz"'),
        ('[suites.a]\nscorers = ["exat"]', "did you mean 'exact'"),
    ],
)
def test_a_bad_reference_says_how_to_mend_it(tmp_path, text, cause):
    with pytest.raises(GigachadError, match=cause):
        load(tmp_path, text)
