"""The pruning engine on each device: its self-test, and its exact output against a baseline."""

import json
import os
import shlex

import pytest

FORMAT = 1
# Rows, columns and settings. A steep beta takes the engine's float64 path.
CASES = {
    "one_tile": (64, 64, {}),
    "edge_tiles": (300, 530, {}),
    "small_blocks": (100, 70, {"block": 32, "iterations": 10}),
    "steep_beta": (64, 64, {"beta": 8.0}),
}

pytestmark = pytest.mark.physarum


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    from gigachad_kernels import DeviceError, choose_device

    try:
        return choose_device(request.param)
    except DeviceError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize("name", ["kill_rate", "determinism"])
def test_selftest(device, name):
    from gigachad_kernels.checks import CHECKS

    check = CHECKS[name](device)
    assert check.ok, check.detail


def test_baseline(device, pytestconfig, gigachad_config):
    from gigachad_kernels import prune
    from gigachad_kernels.checks import checksum, gaussian

    measured = {}
    for name, (rows, cols, settings) in CASES.items():
        pruned = prune(gaussian(rows, cols), device=device, **settings)
        measured[name] = {"checksum": checksum(pruned), "killed": pruned.killed, "of": rows * cols}

    chosen = pytestconfig.getoption("gigachad_baselines", None)
    folder = gigachad_config.root / "baselines"
    if chosen:
        folder = pytestconfig.invocation_params.dir / os.path.expanduser(chosen)  # noqa: PTH111
    path = folder / "physarum" / f"{device}.json"
    if pytestconfig.getoption("gigachad_update", False):
        record = {"format": FORMAT, "cases": measured}
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".tmp")  # So that a kill leaves the old baseline whole.
        draft.write_text(json.dumps(record, indent=2, sort_keys=True) + "\n")
        draft.replace(path)

    words = ["pytest", "-m", "physarum", "--gigachad-update"]
    command = shlex.join([*words, f"--gigachad-baselines={chosen}"] if chosen else words)
    if not path.exists():
        pytest.fail(f"there is no baseline at {path}; record one with: {command}", pytrace=False)
    try:
        stored = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        pytest.fail(
            f"{path}:{error.lineno}: {error.msg}; replace it with: {command}", pytrace=False
        )
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        pytest.fail(f"{path} is not of format {FORMAT}; replace it with: {command}", pytrace=False)
    assert measured == stored.get("cases"), f"{path} differs; if that is intended, run: {command}"
