"""A net loss over the margin is never green, whatever else differs between the two sides."""

from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import assume, given, seed, settings
from hypothesis import strategies as st

from scripted_traces import Project, red

SETUPS = st.fixed_dictionaries(
    {
        "policy": st.sampled_from(["organ_only", "escalate", "pick"]),
        "fallback": st.booleans(),
        "seed": st.integers(0, 1),
        "exact": st.booleans(),
        "model": st.sampled_from(
            ["cpu:small", "replay:old", "openai:m@http://localhost/v1", "python:m:f"]
        ),
        "fingerprint": st.fixed_dictionaries(
            {"instruction_set": st.sampled_from(["avx2", "neon", "any"]), "samples": st.booleans()}
        ),
        "parts": st.dictionaries(st.sampled_from(["ariz.prompt", "ariz.verifier"]), st.just("new")),
    }
)


@st.composite
def sides(draw):
    tasks, runs = draw(st.integers(1, 25)), draw(st.integers(1, 3))
    scripts = st.lists(
        st.text("ooowf.r", min_size=runs, max_size=runs), min_size=tasks, max_size=tasks
    )
    return draw(scripts), draw(scripts)


def rate(scripts):
    return sum(Fraction(sum(map(each.count, "owf")), len(each)) for each in scripts) / len(scripts)


@seed(0)
@settings(max_examples=200, database=None, deadline=None)
@given(sides(), SETUPS, SETUPS, st.sampled_from(["0", "0.05", "0.2"]), st.booleans(), st.booleans())
def test_a_net_loss_over_the_margin_is_never_green(both, before, after, margin, must_pass, partial):
    old, new = sorted(both, key=rate, reverse=True)
    assume(rate(old) - rate(new) > Fraction(margin))
    with TemporaryDirectory() as folder:
        project, left_out = Project(Path(folder)), ["o"] if partial else []
        project.record(old + left_out, **before)
        options = {"limits": {"margin": float(margin)}, "must_pass": must_pass, **after}
        failed = red(project.run(new + ["_"] * partial, **options))
    assert {"ariz.pass_rate", "ariz.must_pass"} & set(failed)
