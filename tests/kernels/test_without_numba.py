"""An install without the `prune` extra, in processes where Numba and CuPy cannot be found."""

import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
ADVICE = "needs Numba; install the `prune` extra: pip install 'pytest-gigachad[prune]'"
HIDE = "import sys; sys.modules.update(numba=None, llvmlite=None, cupy=None)\n"
PRUNE = "import gigachad_kernels; gigachad_kernels.prune([[1.0, 2.0]])"


def run(code, *words, cwd):
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, cwd=cwd, input="", capture_output=True, text=True)


def main_of(module):
    return f"{HIDE}from {module} import main; sys.exit(main())"


@pytest.mark.parametrize(
    ("module", "words"),
    [
        ("gigachad.cli", ["prune", "model", "out"]),
        ("gigachad_kernels.cli", []),
        ("gigachad_kernels.cli", ["--selftest", "--device=cpu"]),
    ],
)
def test_a_command_names_the_extra(tmp_path, module, words):
    done = run(main_of(module), *words, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert ADVICE in done.stderr
    assert not list(tmp_path.iterdir())


def test_the_function_names_the_extra(tmp_path):
    assert f"DeviceError: pruning on the CPU {ADVICE}" in run(HIDE + PRUNE, cwd=tmp_path).stderr


def test_a_numba_that_does_not_load_is_named(tmp_path):
    (tmp_path / "numba.py").write_text("raise ImportError('needs an older NumPy')")
    done = run(f"import sys; sys.modules['cupy'] = None; {PRUNE}", cwd=tmp_path)
    assert "DeviceError: Numba does not load (needs an older NumPy); install" in done.stderr


def test_the_doctor_reports_it_and_still_passes(tmp_path):
    (tmp_path / "gigachad.toml").write_text('[profiles.default]\nmodel = "python:app:answer"')
    done = run(main_of("gigachad.cli"), "doctor", cwd=tmp_path)
    assert f"NO  CPU for pruning: pruning on the CPU {ADVICE}" in done.stdout
    assert done.returncode == 0, done.stdout


def test_the_suites_skip_with_the_advice(tmp_path):
    (tmp_path / "gigachad.toml").touch()
    for name in ("test_physarum.py", "test_bench.py"):
        (tmp_path / name).write_text((ROOT / "suites" / name).read_text())
    words = ["-rs", "-m", "physarum or bench", "-k", "test_physarum or test_kernel"]
    done = run(main_of("pytest"), *words, cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "7 skipped" in done.stdout
    for name in ("test_physarum.py", "test_bench.py"):
        assert any(name in line and ADVICE in line for line in done.stdout.splitlines())
