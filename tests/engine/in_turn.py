"""Runs a JSON list of `vote2cap` commands in one process, which spares each the imports."""

import json
import sys

from vote2cap_cli import main

if __name__ == "__main__":
    for arguments in json.loads(sys.argv[1]):
        main(arguments)
