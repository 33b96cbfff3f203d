"""The `fastspectral` command. Nothing heavy is imported until the arguments have been read."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fastspectral.cli.arguments import parser
from fastspectral.cli.destination import check_destinations
from fastspectral.cli.messages import InputError, log, require, shown

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command.

    Parameters
    ----------
    argv : sequence of str, optional
        The arguments after the command's name; by default, those of the process.

    Returns
    -------
    int
        The exit status.
    """
    options = parser().parse_args(argv)
    with shown(options.quiet):
        try:
            require("cli", *options.needs, *(["matplotlib"] if options.plot else []))
            check_destinations(options)
            import_module(f"fastspectral.cli.{options.command}").run(options)
        except KeyboardInterrupt:
            return 130
        except BrokenPipeError:  # `head` has seen enough; Python would complain again at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except Exception as error:
            if sys.flags.dev_mode:
                raise
            log.error("error: %s", _explained(error, options.file))
            return 1
    return 0


def _explained(error: Exception, file: str | None) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        file, text = error.filename or file, f"{error.strerror}."
    elif not isinstance(error, InputError | ValueError):
        text = f"{type(error).__name__}: {text}"
    return f"{'standard input' if file == '-' else file}: {text}" if file else text
