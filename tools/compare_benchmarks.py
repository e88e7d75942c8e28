"""Print the `--json` files of several benchmarks as one Markdown table, with a column for each."""

import json
from argparse import ArgumentParser
from collections import defaultdict
from pathlib import Path

from terminaltables import GithubFlavoredMarkdownTable

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="a missing one gives an empty column")
    files = parser.parse_args().files
    reports = {file: json.loads(file.read_text()) for file in files if file.exists()}
    cells: defaultdict[str, dict[Path, str]] = defaultdict(dict)
    for file, report in reports.items():
        for row in report["rows"]:
            cell = "{median_ms:.1f} ± {spread_ms:.1f} ms, {peak_gb:.1f} GB".format(**row)
            cells[row["work"]][file] = f"{cell}; {row['note']}" if row["note"] else cell
    if cells:
        rows = [[work, *(each.get(file, "") for file in files)] for work, each in cells.items()]
        print(*{report["hardware"] for report in reports.values()}, "", sep="\n")
        print(GithubFlavoredMarkdownTable([["work", *(file.stem for file in files)], *rows]).table)
