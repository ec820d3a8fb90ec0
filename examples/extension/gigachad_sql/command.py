"""A backend: `command:PROGRAM ARGUMENTS` runs a program, in any language, for each request."""

import hashlib
import json
import shlex
import shutil
import subprocess
from pathlib import Path

from gigachad import Backend, BackendError, Completion, Model, Request

TIMEOUT_SECONDS = 60


class CommandBackend(Backend):
    """The program reads `{"messages": [...], "seed": N}` from its input, and prints the answer."""

    batch_invariant = True  # Each request has a process to itself.
    stand_in = True  # Nothing says which model, if any, the program uses.

    @classmethod
    def readiness(cls, model: Model) -> tuple[bool, str]:
        program = shutil.which(model.resolve(shlex.split(model.target)[0]))
        return (True, f"runs {program}") if program else (False, "names no program on PATH")

    def fingerprint(self) -> dict[str, str]:
        """With the files that the command names, so that a report can say which one changed."""
        paths = {word: Path(self.model.root, word) for word in shlex.split(self.model.target)}
        files = {word: path.read_bytes() for word, path in paths.items() if path.is_file()}
        hashes = {word: hashlib.sha256(data).hexdigest()[:16] for word, data in files.items()}
        return super().fingerprint() | {"command": self.model.target} | hashes

    def answer(self, request: Request) -> Completion:
        try:
            done = subprocess.run(
                shlex.split(self.model.target),
                input=json.dumps({"messages": request.messages, "seed": request.seed}),
                cwd=self.model.root,
                capture_output=True,
                encoding="utf-8",
                timeout=TIMEOUT_SECONDS,
            )
        except OSError as error:  # No later request would fare better.
            raise BackendError(f"cannot run {self.model.target}: {error}") from None
        if done.returncode:
            return Completion.failed(f"exit status {done.returncode}: {done.stderr[-300:]}")
        return Completion(done.stdout.strip())
