"""Scorers as a suite meets them."""

from projects import project as project

CONFIG = """\
[profiles.default]
model = "python:echo:answer"
fallback = "none"

[organs.triage]
prompt = "Name the team."
{organ}

[suites.words]
tasks = "tickets.csv"
route = "triage"
scorers = {scorers}
slices = ["language"]

[gates.words]
floors = {{ {floors} }}
"""


def run(project, tasks, scorers, floors="", organ=""):
    project.write(
        "echo.py", "def answer(request):\n    return request.task\nanswer.repeatable = 1\n"
    )
    project.write("tickets.csv", f"input,expected,language\n{tasks}")
    project.write("gigachad.toml", CONFIG.format(scorers=scorers, floors=floors, organ=organ))
    return project.record()


def test_class_metrics_are_sliced_and_gated(project):
    tasks = "billing,Billing,en\nBilling.,Security,de\nsecurity,Security,en\nhm,Billing,en\n"
    floors = '"recall.Security" = 0.9, "recall.Security.language=en" = 0.9'
    run(project, tasks, '["label"]', floors)
    assert project.summary["suites"]["words"]["confusion"] == {
        "Billing": {"(no class)": 1, "Billing": 1},
        "Security": {"Billing": 1, "Security": 1},
    }
    assert [name for name in project.red if "floors" in name] == ["words.floors.recall.Security"]
    result = project.run("-v")
    result.stdout.fnmatch_lines(["label.language=de*1*0.0%*", "key / answer*Billing*Security*"])


def test_a_json_organs_one_field_is_its_class(project):
    organ = 'schema = { type = "object", properties = { team = { type = "string" } } }'
    tasks = (
        '"{""team"": ""A""}","{""team"": ""a""}",en\n"{""team"": ""a""}","{""team"": ""b""}",en\n'
    )
    run(project, tasks, '["label"]', organ=organ)
    assert project.summary["suites"]["words"]["confusion"] == {"a": {"a": 1}, "b": {"a": 1}}


def test_options_arrive_and_the_first_scorer_decides(project):
    scorers = '[{ name = "number", tolerance = 0.5 }, "contains"]'
    run(project, "about 7.2,7,en\n7 less 9 is -2,7,en\n", scorers)
    assert [(row["ok"], row["scores"]) for row in project.rows] == [
        (True, {"number": 1, "contains": 0}),
        (False, {"number": 0, "contains": 1}),
    ]
