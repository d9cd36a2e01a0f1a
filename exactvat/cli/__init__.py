"""The `exactvat` command. Nothing outside this package prints."""

import io
import os
import signal
import sys
from typing import NoReturn

INTERRUPTED = 130


def main() -> NoReturn:
    # Ctrl-C in the middle of an import can come out as any error, so until the work begins it ends the process at once.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, _leave)
    _fix_the_order_of_sets()
    # First, while the stack is shallow: reached through a chain of other imports, numpy took 12 ms longer to load.
    import numpy  # noqa: F401

    from exactvat.cli.running import run
    from exactvat.sources.programs.sharing import keep_programs_apart

    keep_programs_apart()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        signal.signal(signal.SIGINT, usual)
        code = run(sys.argv[1:])
    except KeyboardInterrupt:  # a second one, or one while the report was printed
        code = INTERRUPTED
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Python's own clean-up would print a traceback
    sys.exit(code)


def _fix_the_order_of_sets() -> None:
    """Start again with a fixed seed for hashes, so that two copies of a program list a set alike in their processes."""
    arguments = sys.argv[1:]
    may_run_programs = any(x.startswith(("py:", "gym:")) or x == "audit" for x in arguments)
    is_this_command = sys.orig_argv[-len(arguments) :] == arguments
    if may_run_programs and is_this_command and os.name == "posix" and "PYTHONHASHSEED" not in os.environ:
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONHASHSEED": "0"})


def _leave(*_: object) -> NoReturn:
    print("error: interrupted", file=sys.stderr, flush=True)
    if "--json" in sys.argv:
        print('{"error": "interrupted"}', flush=True)
    os._exit(INTERRUPTED)
