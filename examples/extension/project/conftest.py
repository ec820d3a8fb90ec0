import json
from pathlib import Path

from gigachad import Gate


def pytest_gigachad_gates(summary):
    """A wrong figure may be within the margin, but a query that crashes never is."""
    broken = sorted({row["task"] for row in summary["rows"] if not row["checked"]})
    if broken:
        return Gate("queries_run", "fail", f"no query that runs for {', '.join(broken)}")
    return Gate("queries_run", "pass", "every query runs")


def pytest_gigachad_summary(summary):
    """Leave the verdict where a dashboard can pick it up."""
    failed = [gate["name"] for gate in summary["gates"] if gate["status"] == "fail"]
    rates = {name: suite["pass_rate"] for name, suite in summary["suites"].items()}
    Path(__file__).with_name("status.json").write_text(json.dumps({"failed": failed, **rates}))
