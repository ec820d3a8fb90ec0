"""The program under test: rules that write SQL, so that the example needs no model."""

import json
import re
import sys

FUNCTIONS = {"highest": "MAX", "lowest": "MIN", "average": "AVG", "total": "SUM"}

question = json.load(sys.stdin)["messages"][-1]["content"]
word, column, table = re.search(r"the (\w+) (\w+) of all (\w+)", question).groups()
print(f"SELECT {FUNCTIONS[word]}({column}) FROM {table};")
