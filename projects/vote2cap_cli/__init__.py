"""The `vote2cap` command, which the scripts in `tools/` share.

It stands outside `vote2cap_detr` so that `--help` and usage errors need not wait for torch.
Each module here is one command: `add_arguments` declares it, and `run` calls the package.
"""

import atexit
import gc
import logging
import os
import pkgutil
import re
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache
from importlib import import_module
from io import TextIOWrapper
from types import ModuleType

from ._toolbox import without_toolbox
from ._tracebacks import is_from_users_code

# torch puts a worker's whole traceback in front of its error's message.
_WORKER_TRACEBACK = re.compile(r"^Caught \w+ in DataLoader worker.*\n[\w.]+: ", re.DOTALL)


def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(prog="vote2cap", description="Find and describe objects in 3D scans.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        if not found.name.startswith("_"):
            module = import_module(f".{found.name}", __name__)
            name, summary = found.name.replace("_", "-"), module.__doc__
            module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    args = parser.parse_args(argv)
    _run(import_module(f".{args.command.replace('-', '_')}", __name__), args)


def run_tool(name: str) -> None:
    """Run one command as a script of its own."""
    module = import_module(f".{name}", __name__)
    parser = ArgumentParser(description=module.__doc__)
    module.add_arguments(parser)
    _run(module, parser.parse_args())


def _run(command: ModuleType, args: Namespace) -> None:
    logging.raiseExceptions = False  # on a full disk, each line of the log would add a traceback
    if isinstance(sys.stdout, TextIOWrapper):  # its encoding may lack a sign such as ±
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with nullcontext() if getattr(command, "NEEDS_TOOLBOX", True) else without_toolbox():
            _run_or_explain(command, args)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except ImportError as error:
        if error.name != "cv2":  # that one carries its remedy
            raise
        sys.exit(f"error: {error}")


@cache
def _import_package() -> None:
    """Its million objects live to the end. Searching them for garbage would take a fifth of a
    short command: while they are made, in later collections, and at exit."""
    gc.disable()
    try:
        import_module("vote2cap_detr")
    finally:
        gc.freeze()
        gc.enable()
    if "triton" in sys.modules:  # as with torchvision; it would list its frozen objects as leaks
        atexit.register(gc.unfreeze)


def _run_or_explain(command: ModuleType, args: Namespace) -> None:
    _import_package()
    from vote2cap_detr.errors import InputError

    try:
        command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        sys.exit(128 + signal.SIGPIPE)
    except (InputError, OSError) as error:
        # A worker's error has lost its frames, and carries them as text.
        in_worker = _WORKER_TRACEBACK.match(str(error))
        if not isinstance(error, InputError) and in_worker:
            raise
        if (error.__cause__ or isinstance(error, OSError)) and is_from_users_code(error):
            raise
        sys.exit(f"error: {_WORKER_TRACEBACK.sub('', str(error))}")
