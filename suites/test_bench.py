"""`pytest -m bench`. pytest-benchmark's save and compare options apply; run it without xdist."""

import numpy as np
import pytest

import gigachad
import gigachad_kernels
from gigachad import Architectures, complete, dispatch, load_suite

pytestmark = pytest.mark.bench


@pytest.fixture(scope="module")
def tasks(gigachad_config, pytestconfig):
    files = dict(pair.split("=", 1) for pair in pytestconfig.getoption("gigachad_tasks") or ())
    other = pytestconfig.invocation_params.dir / files["ariz"] if "ariz" in files else None
    return load_suite(gigachad_config, "ariz", other)


@pytest.mark.parametrize("route", ["ariz", "json_repair", "claim_extractor", "code_skeleton"])
def test_verifier(benchmark, gigachad_config, route):
    example = gigachad_config.organs[route].examples[0]
    assert benchmark(gigachad.verify, route, example.text, example.input).ok


@pytest.mark.parametrize("records", [1, 10_000])
def test_shim(benchmark, records):
    broken = "[" + "{part: 'valve', sizes: [1, 2,], spare: True}," * records + "]"
    assert len(benchmark(gigachad.repair_json, broken)) == records


def test_dispatcher(benchmark, gigachad_config, tasks):
    assert benchmark(lambda: [dispatch(gigachad_config, task.input).route for task in tasks])


def test_kernel(benchmark):
    try:
        gigachad_kernels.choose_device()
    except gigachad_kernels.DeviceError as error:
        pytest.skip(str(error))
    matrix = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    result = benchmark.pedantic(gigachad_kernels.prune, [matrix], rounds=5, warmup_rounds=1)
    assert 0 < result.killed < matrix.size


@pytest.mark.parametrize("batch", [1, 30])
def test_generation(benchmark, gigachad_config, gigachad_lineup, tasks, batch):
    organ = gigachad_config.organs["ariz"]
    backend = gigachad_lineup.backend(gigachad_lineup.model_for(organ))
    requests = [organ.request(task) for task in tasks[:batch]]
    complete(backend, requests[:1])
    completions = benchmark.pedantic(complete, [backend, requests])
    benchmark.extra_info["tokens"] = sum(c.completion_tokens or 0 for c in completions)
    assert all(completion.text for completion in completions)


def test_architectures(benchmark, gigachad_lineup, tasks, record_property):
    rows = benchmark.pedantic(Architectures(gigachad_lineup, tasks).measure)
    benchmark.extra_info["architectures"] = rows
    record_property("gigachad_report", Architectures.as_table(rows))
    assert all(row["tasks"] == len(tasks) for row in rows)
