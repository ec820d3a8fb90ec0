import gzip
import json

import pytest

from gigachad.config import load_config
from gigachad.pipeline.judging import Examiner
from gigachad.pipeline.suites import read_suite


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        if isinstance(text, list):
            text = "\n".join(map(json.dumps, text))
        path.write_bytes(gzip.compress(text.encode()) if name.endswith(".gz") else text.encode())
        return path

    return write


class Loaded:
    def __init__(self, config):
        self.config, self.organ = config, config.organs["mine"]
        self.tasks, self.description = read_suite(config, "mine")

    def request(self, number=0):
        return self.organ.request(self.tasks[number].without_key())

    def sent(self, number=0):
        return [(turn["role"], turn["content"]) for turn in self.request(number).messages]

    def passes(self, output, number=0):
        deciding = Examiner(self.config, "mine").grade(self.organ, output, self.tasks[number])
        return deciding.deciding.ok


@pytest.fixture
def suite(write):
    """Loads a file as a suite of one organ, given further lines for the two tables."""

    def suite(path, table="", organ="", prompt=""):
        text = (
            f"[suites.mine]\ntasks = '{path}'\nroute = 'mine'\n{table}\n"
            f"[organs.mine]\nprompt = '{prompt}'\n{organ}\n"
        )
        return Loaded(load_config(write("gigachad.toml", text).parent))

    return suite
