"""Starting llama-server on loopback, at each of the settings that may be its best."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import httpx

from gigachad.core.request import Message


class Setting(NamedTuple):
    slots: int
    flags: str
    copy_prefix: bool = True
    """Compute the shared prompt once and restore it into every slot, which no flag does."""
    tokens_a_slot: int = 1024

    def __str__(self) -> str:
        return f"-np {self.slots} {self.flags}{', prefix copied' * self.copy_prefix}"


SETTINGS = [
    Setting(30, "-no-kvu -fa on"),
    Setting(30, "-no-kvu -fa off"),
    Setting(15, "-no-kvu -fa on"),
    Setting(8, "-no-kvu -fa on"),
    Setting(8, "-kvu -fa on", copy_prefix=False),
    Setting(8, "-no-kvu -fa on --spec-type ngram-simple"),
]


@contextmanager
def serving(program: Path, gguf: Path, setting: Setting, cores: int) -> Iterator[httpx.Client]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("w") as output:
        command = [program, "-m", gguf, "--slot-save-path", folder, *setting.flags.split()]
        command += f"--host 127.0.0.1 --port {port} -t {cores} -tb {cores} -ngl 0".split()
        command += f"-np {setting.slots} -c {setting.slots * setting.tokens_a_slot}".split()
        command += ["--cache-ram", "0"] * setting.copy_prefix
        server = subprocess.Popen(command, stdout=output, stderr=output)
        try:
            url = f"http://127.0.0.1:{port}"
            with httpx.Client(base_url=url, timeout=600, trust_env=False) as http:
                while not _is_ready(http):
                    if server.poll() is not None:
                        raise SystemExit(f"llama-server {setting}:\n{log.read_text()[-2000:]}")
                    time.sleep(0.2)
                yield http
        finally:
            server.kill()
            server.wait()


def _is_ready(http: httpx.Client) -> bool:
    with suppress(httpx.TransportError):
        return http.get("/health").is_success
    return False


def copy_prefix(http: httpx.Client, setting: Setting, messages: list[Message]) -> None:
    if not setting.copy_prefix:
        return
    opening = [*messages[:-1], messages[-1] | {"content": ""}]
    body = {"messages": opening, "max_tokens": 1, "id_slot": 0}
    http.post("/v1/chat/completions", json=body).raise_for_status()
    for slot in range(setting.slots):
        action = {"action": "restore" if slot else "save"}
        http.post(f"/slots/{slot}", params=action, json={"filename": "prefix"}).raise_for_status()
