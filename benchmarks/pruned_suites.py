"""The pruned 360M against the `default` baselines, organ alone. It measures no time.

python benchmarks/pruned_suites.py reports/evidence/pruned_360m.json
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from pruning_quality import gigachad

from gigachad.config import load_config
from gigachad.core.files import read_text
from gigachad.tools.ledger import organ_fingerprint

ROOT = Path(__file__).parent.parent
MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SUITES = ("ariz", "organs", "anchor")


def main() -> None:
    [target] = map(Path, sys.argv[1:])
    with TemporaryDirectory() as scratch:
        pruned, out = Path(scratch, "pruned"), Path(scratch, "out")
        gigachad(scratch, "prune", MODEL, pruned, "--sparsity=0.22")
        command = [sys.executable, "-m", "pytest", "-q", "-m", " or ".join(SUITES)]
        command += ["--gigachad-policy=organ_only", f"--gigachad-model=cpu:{pruned}"]
        # Red gates are a finding here, so only errors stop the script.
        environment = os.environ | {"GIGACHAD_CACHE": scratch}
        subprocess.run([*command, f"--gigachad-out={out}"], cwd=ROOT, env=environment)
        summary = json.loads(read_text(out / "summary.json"))
        record = {"model": f"{MODEL}, pruned"} | json.loads(read_text(pruned / "pruning.json"))
    runs = {suite: summary["suites"][suite]["runs"][0] for suite in SUITES}
    if any(run["errors"] for run in runs.values()):
        sys.exit("the run had errors")
    record["organ_only"] = {
        suite: {key: run[key] for key in ("organ_passed", "total")} for suite, run in runs.items()
    }
    config = load_config(ROOT)
    routes = [route for route in config.routes if route not in ("chat", "identity")]
    record["fingerprint"] = organ_fingerprint(config, routes)
    target.write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main()
