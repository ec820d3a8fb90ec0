"""One llama-server process, from its start to its end."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import weakref
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import IO, Any

from gigachad.core.errors import BackendError

PROGRAM = "llama-server"
# It reads any option from the environment. All but these could change its text unseen.
_HARDWARE = ("THREADS", "DEVICE", "N_GPU_LAYERS", "MAIN_GPU", "SPLIT_MODE", "TENSOR_SPLIT")
_KEPT_SETTINGS = {f"LLAMA_ARG_{name}" for name in (*_HARDWARE, "CPU_MOE", "N_CPU_MOE")}
_LOG_LINES = 8


def find_program() -> str:
    if found := shutil.which(PROGRAM):
        return found
    raise BackendError(f"a GGUF file needs {PROGRAM} on PATH; install llama.cpp, which has it")


class Server:
    def __init__(self, file: Path, slots: int, context: int) -> None:
        program = find_program()
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        self._root = f"http://127.0.0.1:{port}"
        self.url, self.key = f"{self._root}/v1", secrets.token_urlsafe(24)
        self.name = secrets.token_hex(8)
        """Tells it from a server that took the port first."""
        options = {"--model": file, "--alias": self.name, "--host": "127.0.0.1", "--port": port}
        options |= {"--parallel": slots, "--ctx-size": slots * context}
        command = [program, "--jinja", *(str(word) for pair in options.items() for word in pair)]
        environment = {
            name: value
            for name, value in os.environ.items()
            if name in _KEPT_SETTINGS or not name.startswith("LLAMA_")
        }
        # Anyone can read a command line. Old prompts would otherwise be kept in up to 8 GiB.
        environment |= {"LLAMA_API_KEY": self.key, "LLAMA_ARG_CACHE_RAM": "1024"}
        keeper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
        self._log = TemporaryFile("a+b")  # noqa: SIM115 - closed by `stop`
        self._process = subprocess.Popen(
            [*keeper, str(os.getpid()), *command],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            env=environment,
            start_new_session=True,  # A signal to this process's group must leave the keeper alive.
        )
        self.stop = weakref.finalize(self, _stop, self._process, self._log, os.getpid())

    def wait_until_ready(self, timeout: float, cancel: Event) -> bool:
        """False if cancelled."""
        deadline = time.monotonic() + timeout
        while self.name not in str(self._get("/v1/models")):
            if cause := self.death():
                raise BackendError(cause)
            if time.monotonic() > deadline:
                raise TimeoutError(f"{PROGRAM} was not ready after {timeout:g} s")
            if cancel.wait(0.05):
                return False
        return True

    def takes_tools(self) -> bool:
        """Whether the chat template shows tools and calls. If not, the server drops them unsaid."""
        traits = self._get("/props").get("chat_template_caps", {})
        return bool(traits.get("supports_tools") and traits.get("supports_tool_calls"))

    def _get(self, path: str) -> dict[str, Any]:
        import httpx

        headers = {"Authorization": f"Bearer {self.key}"}
        with suppress(httpx.HTTPError, ValueError):
            # Plain HTTP needs no certificates, which are slow to load.
            reply = httpx.get(self._root + path, headers=headers, trust_env=False, verify=False)
            if isinstance(value := reply.raise_for_status().json(), dict):
                return value
        return {}

    def death(self, patience: float = 0) -> str | None:
        """How it ended, if it has, or does within so many seconds."""
        with suppress(subprocess.TimeoutExpired):
            status = self._process.wait(patience)
            how = f"was killed by signal {status - 128}" if status > 128 else f"exited ({status})"
            return f"{PROGRAM} {how}{self.last_words()}"
        return None

    def last_words(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 2000))
        log = self._log.read().decode(errors="replace").replace(self.key, "[key]")
        lines = [line for line in log.splitlines() if line.strip()][-_LOG_LINES:]
        return "\n  ".join(["; its log ends:", *lines]) if lines else ""


def _stop(keeper: subprocess.Popen[bytes], log: IO[bytes], owner: int) -> None:
    if os.getpid() == owner:  # A fork leaves the server to the process that started it.
        keeper.communicate(b"\n")
        log.close()
