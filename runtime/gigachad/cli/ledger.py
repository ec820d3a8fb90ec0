"""`gigachad ledger`."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter

from gigachad.config import load_config
from gigachad.core.files import read_text, write_text
from gigachad.core.terminal import printable
from gigachad.tools.history.output import note
from gigachad.tools.ledger import LEDGER_FILE, Standing, assess, ledger_text


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--check",
        action="store_true",
        help="write nothing, and also fail if the committed ledger is out of date",
    )


def main(arguments: Namespace) -> int:
    config = load_config()
    entries = assess(config)
    path, text = config.root / LEDGER_FILE, ledger_text(entries)
    faults = [f"{entry.name}: {fault}" for entry in entries for fault in entry.disagreements]
    if not arguments.check:
        write_text(path, text)
    elif not path.exists() or read_text(path) != text:
        faults.append(f"{LEDGER_FILE} is out of date; run `gigachad ledger`")
    counts = Counter(entry.standing for entry in entries)
    tally = ", ".join(f"{counts[standing]} {standing}" for standing in Standing)
    lines = [f"unsafe: {entry.name}: {doubt}" for entry in entries for doubt in entry.doubts]
    print(printable("\n".join([*lines, f"{os.path.relpath(path)}: {tally}"])), flush=True)
    for fault in faults:
        note(f"gigachad: {fault}")
    return 1 if faults else 0
