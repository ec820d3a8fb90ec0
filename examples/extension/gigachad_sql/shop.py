"""A task source: questions about each column of a small database, each with a query as its key."""

from collections.abc import Iterator

TABLES = """\
CREATE TABLE products (name TEXT, price REAL, stock INTEGER);
CREATE TABLE orders (product TEXT, quantity INTEGER, discount REAL);
"""
ROWS = """\
INSERT INTO products VALUES ('kettle', 24.5, 3), ('lamp', 18, 0), ('mug', 4, 41), ('rug', 90, 7);
INSERT INTO orders VALUES ('mug', 6, 0.1), ('lamp', 1, 0.05), ('mug', 4, 0.25);
"""
NUMBERS = {"products": ("price", "stock"), "orders": ("quantity", "discount")}
AGGREGATES = {"highest": "MAX", "lowest": "MIN", "average": "AVG", "total": "SUM"}


def questions() -> Iterator[dict[str, str]]:
    for table, columns in NUMBERS.items():
        for column in columns:
            for word, function in AGGREGATES.items():
                yield {
                    "id": f"{word}-{column}",
                    "input": f"{TABLES}Question: What is the {word} {column} of all {table}?",
                    "expected": f"SELECT {function}({column}) FROM {table}",
                    "database": TABLES + ROWS,
                }
