"""Every guard is tried on a file, a socket or a process that the test itself makes."""

import socket
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gigachad.core.errors import SandboxError
from gigachad.sandbox import Limits, availability, client, run_tests
from gigachad.sandbox.readable import seatbelt_profile

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock and seccomp")


def attempt(body, check="assert act() is None", **limits):
    code = "import os\ndef act():\n" + textwrap.indent(body, "    ")
    return run_tests(code, check, "act", limits=Limits(**limits))


def denied(result):
    return result.code == "runtime_error" and "PermissionError" in result.reason


@pytest.fixture
def diary(tmp_path):
    path = tmp_path / "diary.txt"
    path.write_text("private")
    return path


@pytest.mark.parametrize(
    "body",
    [
        "open(PATH).read()",
        "open(PATH, 'a').write('x')",
        "open(PATH + '.new', 'w')",
        "os.listdir(os.path.dirname(PATH))",
        "os.remove(PATH)",
        "os.rename(PATH, 'mine')",
        "os.link(PATH, 'mine')",
        "os.symlink(PATH, 'mine')",
        "os.truncate(PATH, 0)",
        "os.open(PATH, os.O_RDONLY | os.O_TRUNC)",
        "os.chmod(PATH, 0o777)",
        "os.utime(PATH, (0, 0))",
    ],
)
def test_the_users_files_are_out_of_reach(diary, body):
    before = diary.stat()
    assert denied(attempt(body.replace("PATH", repr(str(diary)))))
    assert diary.stat() == before
    assert list(diary.parent.iterdir()) == [diary]


def test_the_scratch_folder_works_and_is_new_each_time():
    body = "assert not os.listdir()\nos.makedirs('a/b')\nopen('a/b/c', 'w').write('x')"
    assert attempt(body).ok
    assert attempt(body).ok


def test_the_environment_is_hidden(monkeypatch):
    monkeypatch.setenv("MADE_UP_TOKEN", "123")
    client._close_idle()
    assert attempt("return os.environ.get('MADE_UP_TOKEN')").ok


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_there_is_no_network(kind):
    with socket.socket(socket.AF_INET, kind) as ours:
        ours.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            ours.listen()
        body = f"import socket\nsocket.socket(2, {int(kind)}).connect({ours.getsockname()})"
        assert denied(attempt(body))


@linux_only
@pytest.mark.parametrize(
    "body",
    [
        "os.fork()",
        "import subprocess, sys\nsubprocess.run([sys.executable, '-c', ''])",
        "import sys\nos.execv(sys.executable, [sys.executable, '-c', ''])",
    ],
)
def test_no_process_can_be_started(body):
    assert denied(attempt(body))


@linux_only
def test_another_process_cannot_be_signalled_or_read():
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert denied(attempt(f"os.kill({other.pid}, 9)"))
        assert denied(attempt(f"open('/proc/{other.pid}/cmdline').read()"))
        other.communicate(b"\n")
    assert other.returncode == 0


@linux_only
@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("while True: pass", "timeout"),
        ("import time\ntime.sleep(60)", "timeout"),
        ("data = bytearray(2 << 30)", "memory_limit"),
        ("while True: print('x' * 9999)", "output_limit"),
        ("for n in range(9): open(str(n), 'w').write('x' * 500_000)", "output_limit"),
        ("for n in range(1100): os.mkdir('d'); os.chdir('d')", "output_limit"),
        ("import ctypes\nctypes.string_at(0)", "crashed"),
        ("import resource\nresource.setrlimit(resource.RLIMIT_CPU, (99, 99))", "runtime_error"),
        (
            "import threading, time\n"
            "for _ in range(6): threading.Thread(target=time.sleep, args=[9]).start()\n"
            "time.sleep(9)",
            "thread_limit",
        ),
    ],
)
def test_limits_hold_and_the_next_run_is_unharmed(body, code):
    assert attempt(body, seconds=1, output=1 << 20, threads=4).code == code
    assert attempt("pass").ok
    assert not any(any(Path(server.root).iterdir()) for server in client._idle)


def test_ordinary_python_works():
    body = (
        "import asyncio, decimal, hashlib, sqlite3, tempfile, uuid, numpy\n"
        "from concurrent.futures import ThreadPoolExecutor\n"
        "asyncio.run(asyncio.sleep(0))\n"
        "tempfile.NamedTemporaryFile().write(uuid.uuid4().bytes)\n"
        "return ThreadPoolExecutor().submit(numpy.sum, [1, 2]).result()"
    )
    assert attempt(body, "assert act() == 3") == ("ok", "passed")


def test_runs_are_repeatable():
    body = "import random\nreturn hash('a'), random.random()"
    first = attempt(body)
    client._close_idle()
    assert "got (" in first.reason
    assert attempt(body) == first


def test_threads_get_their_own_results():
    def run(number):
        return attempt(f"return {number}", "assert act() % 2 == 0").ok

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(run, range(12))) == [True, False] * 6


def test_a_server_that_died_while_idle_is_replaced():
    assert availability().ok
    server = client._idle[-1]
    server.process.kill()
    server.process.wait()
    assert attempt("pass").ok
    assert not Path(server.root).exists()


def test_without_isolation_nothing_runs(monkeypatch, tmp_path):
    client._close_idle()
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SandboxError, match="no sandbox for win32"):
        attempt(f"open({str(tmp_path / 'ran')!r}, 'w')")
    assert not availability().ok
    assert not any(tmp_path.iterdir())


@linux_only
def test_a_kernel_without_landlock_is_refused(monkeypatch, tmp_path):
    client._close_idle()
    (tmp_path / "landlockpy.py").write_text("AccessFS = Ruleset = None\nsupported = lambda: False")
    folders = [str(tmp_path), *client._import_folders()]
    monkeypatch.setattr(client, "_import_folders", lambda: folders)
    ok, detail = availability()
    assert not ok
    assert "no Landlock" in detail


def test_the_macos_profile_denies_by_default_and_quotes_paths():
    profile = seatbelt_profile('/scratch/a"b', [])
    assert "(deny default)" in profile
    assert "network" not in profile
    assert '(subpath "/scratch/a\\"b")' in profile


@pytest.mark.parametrize(
    "body",
    [
        "import shutil\nos.mkdir('d')\nopen('a', 'w').write('x')\nshutil.copy('a', 'd/b')\n"
        "shutil.copy2('d/b', 'd/c')\nshutil.copytree('d', 'e')\nshutil.move('e/c', 'f')\n"
        "shutil.rmtree('d')\nreturn open('f').read()",
        *(
            f"import sqlite3\none = sqlite3.connect('db')\n"
            f"one.execute('pragma journal_mode={mode}')\n"
            "one.execute('create table t (c)')\none.execute('insert into t values (?)', 'x')\n"
            "one.commit()\nreturn sqlite3.connect('db').execute('select c from t').fetchone()[0]"
            for mode in ("delete", "wal")
        ),
        "import threading, time\nmet = threading.Barrier(32)\n"
        "def work():\n    data = bytearray(9999)\n    met.wait()\n    time.sleep(0.2)\n"
        "threads = [threading.Thread(target=work) for _ in range(32)]\n"
        "for one in threads: one.start()\nfor one in threads: one.join()\nreturn 'x'",
    ],
    ids=["copies", "sqlite", "sqlite_wal", "threads"],
)
def test_what_the_manual_allows_works(body):
    assert attempt(body, "assert act() == 'x'") == ("ok", "passed")


def test_copies_and_databases_stay_in_the_scratch_folder(diary):
    assert denied(attempt(f"import shutil\nshutil.copy({str(diary)!r}, 'mine')"))
    assert denied(attempt(f"import shutil\nopen('a', 'w')\nshutil.copy('a', {str(diary)!r})"))
    assert not attempt(f"import sqlite3\nsqlite3.connect({str(diary.with_name('db'))!r})").ok
    assert list(diary.parent.iterdir()) == [diary]
    assert diary.read_text() == "private"


@linux_only
def test_a_lock_locks_nothing():
    body = (
        "import fcntl\nglobal f\nf = open('a', 'w')\nfcntl.lockf(f, fcntl.LOCK_EX | fcntl.LOCK_NB)"
    )
    asks = (
        "import fcntl, struct\nact()\nwanted = struct.pack('hhqqi4x', fcntl.F_WRLCK, 0, 0, 0, 0)\n"
        "assert fcntl.fcntl(open('a', 'w'), fcntl.F_GETLK, wanted)[0] == fcntl.F_UNLCK"
    )
    assert attempt(body, asks) == ("ok", "passed")


def test_optimising_the_caller_does_not_strip_the_tests_asserts(monkeypatch):
    monkeypatch.setenv("PYTHONOPTIMIZE", "2")
    script = (
        "from gigachad.sandbox import run_tests\n"
        "print(run_tests('f = lambda: 1', 'f()\\nassert f() == 2', 'f').code)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "tests_failed\n"
