"""The command line: `python -m bot`, or `hare`."""

import errno
import gc
import io
import os
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from surveys.release import RELEASE

# Each command's line in --help. The command NAME is the function NAME in bot/commands/NAME.py.
COMMANDS = {
    "init": "Make a study folder.",
    "add": "Add articles to the study.",
    "check": "Report everything that is wrong before launch.",
    "rehearse": "Let simulated volunteers take the whole study.",
    "status": "Show progress, and where people drop out.",
    "export": "Write the trials and their sentences as CSV files.",
    "backup": "Copy the database, also while the bot is running.",
    "restore": "Put a backup back, and repeat the erasures made since.",
    "erase": "Erase one participant, or every recruiting id.",
    "report": "Write report.html, with its figures and tables.",
    "notebook": "Open the results notebook.",
    "plan": "Say how many volunteers a difference needs.",
    "evaluate": "Score the models on simulated readers.",
    "replay": "Run any model against the labels that people gave.",
}

# The packages that each optional extra installs, by their import names.
EXTRAS = {
    "analysis": {"PIL", "fontTools", "joblib", "matplotlib", "notebook", "pandas", "scipy", "threadpoolctl"},
    "articles": {
        "newspaper",
        "sentence_transformers",
        "sklearn",
        "sumy",
        "sentencex",
        "lxml",
        "transformers",
        "torch",
        "trafilatura",
        "w3lib",
    },
    "postgres": {"asyncpg"},
}


def command_line(requested: str | None) -> typer.Typer:
    """The Typer app. Only the `requested` command is imported: the others take seconds, and may need an extra."""
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(serve)
    for name, summary in COMMANDS.items():
        command = _import_command(name) if name == requested else lambda: None
        app.command(name, short_help=summary)(command)
    return app


def _import_command(name: str) -> Any:
    # Imported objects are never freed, so the garbage collector would only waste time on them, now and later.
    gc.disable()
    try:
        return getattr(import_module(f"bot.commands.{name}"), name)
    finally:
        gc.freeze()
        gc.enable()


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"hare {RELEASE}")
        raise typer.Exit


def serve(
    context: typer.Context,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Serve even if the bot or the database belongs to another study.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the release and exit.")
    ] = False,
) -> None:
    """Run a HARE reading study. With no command, serve it: on Telegram, or without a token in a practice chat."""
    # Typer calls this function before every command, too.
    serving = context.invoked_subcommand is None
    if serving:
        # Until the bot installs its own handler, it has no work to finish, so SIGTERM is a clean exit.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    from surveys.outputs import delete_abandoned_scratch

    delete_abandoned_scratch()  # A command that was killed may have left a temporary export of people's data.
    if serving:
        from bot.serve import serve

        serve(take_over)


def main() -> None:
    # On Windows, redirected output would use a code page that lacks many of an article's characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    requested = next((argument for argument in sys.argv[1:] if not argument.startswith("-")), None)
    if requested in (None, "rehearse", "check", "report", "plan", "replay"):
        # These commands use small matrices, for which extra threads only add waiting on a busy machine.
        for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(variable, "1")
    if requested:
        _treat_signals_as_ctrl_c()
    try:
        command_line(requested)(prog_name="hare")
    except Exception as error:
        # These imports would slow `--help` if they were at the top.
        from bot.terminal import complain
        from hare_core.errors import InputError

        if isinstance(error, ModuleNotFoundError) and (extra := _missing_extra(error)):
            install = f'"{sys.executable}" -m pip install {_pip_arguments(extra)}'
            complain(f"This needs the {extra} extra. Install it with:\n\n  {install}")
        elif isinstance(error, InputError):
            complain(error)
        elif isinstance(error, OSError) and (error.filename or error.errno == errno.ENOSPC):
            complain(f"{error.filename or 'The files cannot be written'}: {error.strerror}.")
        else:
            raise
        sys.exit(1)


def _treat_signals_as_ctrl_c() -> None:
    """Let a command undo its unfinished work when it is terminated or its terminal closes."""
    for name in ("SIGHUP", "SIGTERM"):
        number = getattr(signal, name, None)  # Windows has no SIGHUP.
        if number and signal.getsignal(number) is signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, signal.default_int_handler)


def _pip_arguments(extra: str) -> str:
    """What follows `pip install` to add an extra, in a clone of the repository or in an installed package."""
    clone = Path(__file__).parents[1]
    if (clone / "constraints.txt").is_file():
        return f'-c "{clone / "constraints.txt"}" -e "{clone}[{extra}]"'
    # pip finds this name already installed, and fetches only what the extra adds.
    return f'"hare-study[{extra}]"'


def _missing_extra(error: ModuleNotFoundError) -> str | None:
    package = str(error.name).partition(".")[0]
    return next((extra for extra, packages in EXTRAS.items() if package in packages), None)
