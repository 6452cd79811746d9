"""The `diag` command. Each subcommand is a module with `configure` and `run`; only the one asked for is imported."""

from __future__ import annotations

import argparse
import errno
import gc as garbage  # `gc` is also the name of a command, and so of a module here
import sys
from typing import Any, NoReturn

from diag import __version__
from diag.cli.output import FAILED, abandon, complain, emit
from diag.errors import DiagError, InputError, OperationError

COMMANDS = {
    "loc": "Find why a service failed and what to do about it.",
    "triage": "Read an exit code, signal or supervisor's reason alone.",
    "db": "Check a SQLite config store without changing it.",
    "log-scan": "Count known errors in logs and archives.",
    "delta": "Compare two config trees and say what the changes mean.",
    "explain": "Show the proof behind a diagnosis, or why another cause lost.",
    "analyze": "Turn months of logs and archives into a short list of problems.",
    "kb": "Resolve, search and share the cases in the knowledge base.",
    "snapshot": "Save files and folders, perhaps as the last good state.",
    "history": "List snapshots and logged operations.",
    "restore": "Take paths back to a snapshot, so that it can be undone.",
    "undo": "Take back a group of logged operations.",
    "gc": "Thin out old snapshots and drop unused content.",
    "recover": "Put back only what is to blame, and verify that the service works.",
    "guard": "Supervise a command: diagnose each failure, repair it, and remember the fix.",
    "mcp": "Serve the probes and case search to an agent, over stdio.",
    "check": "Validate signatures and rules, and run their examples.",
}
BAD_USAGE = 2
INTERRUPTED = 130


class _Formatter(argparse.RawDescriptionHelpFormatter):
    """From Python 3.14 on, setting up colours takes a sixth of a diagnosis. Here it waits until help is printed."""

    def _set_color(self, *_: Any, **__: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        getattr(super(), "_set_color", bool)(False)
        return object.__getattribute__(self, name)


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, **settings: Any) -> None:
        # A set width spares argparse from importing shutil to measure the terminal.
        settings["formatter_class"] = lambda prog: _Formatter(prog, 2, 28, 110)
        settings["allow_abbrev"] = False
        super().__init__(prog, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def command_parser(name: str) -> Parser:
    module = __import__(f"diag.cli.{name.replace('-', '_')}", fromlist=["run"])
    parser = Parser(f"diag {name}", description=COMMANDS[name], epilog=f"example:\n  {module.EXAMPLE}")
    parser.set_defaults(run=module.run)
    module.configure(parser)
    return parser


def overview() -> str:
    listing = "".join(f"  {name:10}{summary}\n" for name, summary in COMMANDS.items())
    return f"usage: diag COMMAND [--help]\n\nTells why a service died and what to do about it.\n\n{listing}"


def main(argv: list[str] | None = None) -> int:
    name, *arguments = (sys.argv[1:] if argv is None else argv) or [""]
    try:
        if name in ("-h", "--help", "help", "--version"):
            emit(f"diag {__version__}" if name == "--version" else overview(), False, str.splitlines)
            return 0
        if name not in COMMANDS:
            problem = f"unknown command '{name}'" if name else "no command given"
            raise InputError(f"{problem}; use one of {', '.join(COMMANDS)}, or --help")
        parser = command_parser(name)
        # Flags may stand between logs, which argparse allows only where no subcommand or command follows.
        options = (parser.parse_args if name in ("kb", "guard") else parser.parse_intermixed_args)(arguments)
        return int(options.run(options))
    except DiagError as error:
        complain(". ".join([str(error), *getattr(error, "__notes__", ())]))
        return FAILED if isinstance(error, OperationError) else BAD_USAGE
    except BrokenPipeError:
        abandon(sys.stdout)  # the reader has what it wanted
        return 0
    except OSError as error:
        if error.errno not in (errno.EMFILE, errno.ENFILE):
            raise
        complain(f"{error.filename or name}: {error.strerror}; close some, or raise the limit with ulimit -n")
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED


def run_and_exit() -> NoReturn:
    """The installed command. Collecting garbage while importing, and again at exit, is a tenth of a diagnosis."""
    garbage.set_threshold(200_000)
    status = main()
    garbage.freeze()
    sys.exit(status)
