"""Time the ARIZ job beside other ways to run it, on one model, prompts, token limit and cores.

python benchmarks/generation.py FOLDER_FOR_PEERS

Engines are timed once loaded and warm, with no prompt cached and no request repeated. Our whole
command loads its model; Inspect's finds the server running. The first run builds llama.cpp, which
needs cmake and a C++ compiler.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from generation_peers import install, llama_server
from msgspec.structs import replace
from tabulate import tabulate
from whole_command import ROOT, time_ariz

from gigachad.backends import checkpoint
from gigachad.backends.cpu.builder import instruction_set
from gigachad.backends.openai.endpoint import CONCURRENCY, TIMEOUT
from gigachad.backends.protocol import Backend, complete
from gigachad.backends.registry import open_backend
from gigachad.config import load_config
from gigachad.core.model import SHARED_KEY, Model
from gigachad.core.request import Decoding, Request
from gigachad.pipeline.suites import load_suite
from gigachad.tools.ledger import organ_fingerprint

ONE_AT_A_TIME = ("llama-cpp-python", "transformers")
PEERS = ("llama-server", *ONE_AT_A_TIME, "inspect")
SCRIPTS = Path(__file__).resolve().with_name("generation_peers")
GREETING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."}]
WARM_UP = Request(organ="", task="", messages=GREETING, decoding=Decoding(max_tokens=2))


class Timing(NamedTuple):
    name: str
    setting: str
    seconds: float
    answers: int
    prompt_tokens: int
    tokens: int

    def time_over(self, other: "Timing") -> float:
        return self.seconds / self.answers / (other.seconds / other.answers)


class Contest:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options, self.peers = options, options.peers.resolve()
        config = load_config(ROOT)
        self.organ = config.organs["ariz"]
        self.tasks = load_suite(config, "ariz")[: options.tasks]
        limited = replace(self.organ, max_tokens=options.max_tokens or self.organ.max_tokens)
        self.requests = [limited.request(task) for task in self.tasks]
        self.folder = checkpoint.locate(options.model).resolve()
        self.spec = f"cpu:{self.folder}"
        self.server_times: dict[llama_server.Setting, float] = {}

    def gguf(self) -> Path:
        return install.gguf(self.peers, self.folder, checkpoint.fingerprint(self.folder)["weights"])

    def serving(self, setting: llama_server.Setting) -> Any:
        program = self.options.llama_server
        program = program or install.llama_cpp(self.peers, "llama-server") / "llama-server"
        return llama_server.serving(program, self.gguf(), setting, self.options.cores)

    def time_backend(
        self, backend: Backend, prepare: Callable[[], None] = lambda: None
    ) -> tuple[float, int, int, int]:
        complete(backend, [WARM_UP])
        started = time.perf_counter()
        prepare()
        answers = complete(backend, self.requests)
        seconds = time.perf_counter() - started
        prompt_tokens = sum(answer.prompt_tokens or 0 for answer in answers)
        return seconds, len(answers), prompt_tokens, sum(a.completion_tokens or 0 for a in answers)

    def ours(self) -> Iterator[Timing]:
        with closing(open_backend(Model(self.spec))) as backend:
            yield Timing("gigachad", "cpu, int8", *self.time_backend(backend))

    def server(self, setting: llama_server.Setting) -> Timing:
        with self.serving(setting) as http:
            backend = open_backend(Model(f"openai:peer@{http.base_url}/v1"))
            messages = self.requests[0].messages
            figures = self.time_backend(
                backend, lambda: llama_server.copy_prefix(http, setting, messages)
            )
        self.server_times[setting] = figures[0]
        return Timing("llama-server", str(setting), *figures)

    def one_at_a_time(self, peer: str) -> Iterator[Timing]:
        variants: list[dict[str, Any]]
        if peer == "transformers":
            python, environment, model = install.transformers(self.peers), {}, self.folder
            variants = [{"dtype": "float32"}, {"dtype": "bfloat16"}]
        else:
            (python, environment), model = install.llama_cpp_python(self.peers), self.gguf()
            variants = [{"flash_attn": False}, {"flash_attn": True}]
        requests = self.requests[: getattr(self.options, f"{peer}_tasks".replace("-", "_"))]
        job = {"peer": peer, "model": str(model), "cores": self.options.cores, "warm_up": GREETING}
        job |= {"prompts": [request.messages for request in requests]}
        job |= {"max_tokens": requests[0].decoding.max_tokens}
        for options in variants:
            output = subprocess.check_output(
                [python, SCRIPTS / "one_at_a_time.py"],
                input=json.dumps(job | {"options": options}).encode(),
                env=os.environ | environment,
            )
            found = json.loads(output.splitlines()[-1])
            setting = ", ".join([found["version"], *(f"{k}={v}" for k, v in options.items())])
            counts = map(sum, zip(*found["counts"], strict=True))
            yield Timing(peer, setting, found["seconds"], len(requests), *counts)

    def engines(self) -> Iterator[Timing]:
        yield from self.ours()
        if "llama-server" in self.options.only:
            yield from map(self.server, llama_server.SETTINGS[: self.options.server_settings])
        for peer in ONE_AT_A_TIME:
            if peer in self.options.only:
                yield from self.one_at_a_time(peer)

    def commands(self) -> Iterator[Timing]:
        seconds, trace = time_ariz(self.spec, self.tasks, self.options.runs)
        calls = [node for node in trace.nodes.values() if node.request]
        tokens = sum(node.completion_tokens or 0 for node in calls)
        reused = sum(node.completion_tokens or 0 for node in calls if node.reused)
        prompt_tokens = sum(node.prompt_tokens or 0 for node in calls)
        setting = f"{reused:,} of the tokens reused"
        yield Timing("pytest -m ariz", setting, seconds, len(calls), prompt_tokens, tokens)
        yield self.inspect()

    def inspect(self) -> Timing:
        program, times = install.inspect(self.peers), self.server_times
        best = min(times, key=times.__getitem__, default=llama_server.SETTINGS[0])
        with TemporaryDirectory() as scratch, self.serving(best) as http:
            prompts = Path(scratch, "prompts.json")
            prompts.write_text(json.dumps([request.messages for request in self.requests]))
            llama_server.copy_prefix(http, best, self.requests[0].messages)
            command = [program, "eval", "inspect_task.py", "-T", f"prompts={prompts}"]
            command += ["--log-dir", scratch, "--model", "openai-api/peer/model"]
            command += f"--epochs {self.options.runs} --max-connections {best.slots}".split()
            command += (
                f"--temperature 0 --max-tokens {self.organ.max_tokens} --display none".split()
            )
            server = {"PEER_BASE_URL": f"{http.base_url}/v1", "PEER_API_KEY": "none"}
            started = time.perf_counter()
            subprocess.run(command, check=True, cwd=SCRIPTS, env=os.environ | server)
            seconds = time.perf_counter() - started
            dump = [program, "log", "dump", "--header-only", *Path(scratch).glob("*.eval")]
            log = json.loads(subprocess.check_output(dump))
        if log["status"] != "success":
            raise SystemExit(f"Inspect failed: {log.get('error')}")
        (usage,) = log["stats"]["model_usage"].values()
        tokens, answers = usage["output_tokens"], log["results"]["completed_samples"]
        setting = f"{install.INSPECT}, {best}"
        return Timing(
            "inspect eval", setting, seconds, answers, usage["total_tokens"] - tokens, tokens
        )


def report(title: str, running: Iterator[Timing]) -> list[Timing]:
    timings = []
    for timing in running:
        print(timing, file=sys.stderr)  # So that a later failure loses no figure.
        timings.append(timing)
    ours, rows = timings[0], []
    for timing in timings:
        rivals = [other for other in timings if other.name == timing.name]
        best = len(rivals) > 1 and timing is min(rivals, key=lambda other: other.seconds)
        ratio = timing.time_over(ours)
        by_token = timing.seconds / timing.tokens / (ours.seconds / ours.tokens)
        scaled = f" (scaled from the first {timing.answers})" * (timing.answers != ours.answers)
        name = timing.name + " (best)" * best
        rows.append([name, *timing[1:], f"{ratio:.2f}x{scaled}", f"{by_token:.2f}x"])
    headers = ["", "setting", "seconds", "answers", "prompt tokens", "tokens", "time", "per token"]
    print(f"\n{title}\n\n{tabulate(rows, headers, 'github', floatfmt='.1f')}", flush=True)
    return timings


def write_evidence(target: Path, model: str, timings: list[Timing]) -> None:
    """Each engine at its best setting, for the truth ledger."""
    best = {
        timing.name: timing._asdict() | {"time_over_ours": round(timing.time_over(timings[0]), 2)}
        for timing in sorted(timings, key=lambda timing: -timing.seconds)
    }
    about = {"model": f"cpu:{model}", "instruction_set": instruction_set()}
    parts = organ_fingerprint(load_config(ROOT), ["ariz"])
    # Nothing is checked or repaired here.
    about_prompts = {"fingerprint": {key: parts[key] for key in ("ariz.prompt", "ariz.decoding")}}
    target.write_text(json.dumps(about | about_prompts | {"engines": best}, indent=1) + "\n")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", type=Path, help="a folder to install the peers in")
    parser.add_argument("--only", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--tasks", type=int, default=30)
    parser.add_argument("--runs", type=int, default=5, help="for the whole commands")
    parser.add_argument("--max-tokens", type=int, help="for the engines (default: the organ's)")
    for peer in ONE_AT_A_TIME:
        parser.add_argument(f"--{peer}-tasks", type=int, help="time it on the first N tasks only")
    parser.add_argument("--server-settings", type=int, help="try only llama-server's first N")
    parser.add_argument("--cores", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--llama-server", type=Path, help="a build of your own, with AVX if x86")
    parser.add_argument("--json", type=Path, help="write the engines' figures here")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    os.environ |= {CONCURRENCY: str(options.tasks), TIMEOUT: "3600", SHARED_KEY: ""}
    contest = Contest(options)
    job = f"{options.model}, {len(contest.tasks)} tasks, {options.cores} cores"
    if options.llama_server:
        job += f", {options.llama_server} (check that it is built for this CPU)"
    # Our engine always runs first, so that no command is timed converting the model.
    timings = report(f"Engines: {job}", contest.engines())
    if options.json:
        write_evidence(options.json, options.model, timings)
    if "inspect" in options.only:
        report(f"Whole commands, {options.runs} runs: {job}", contest.commands())


if __name__ == "__main__":
    main()
