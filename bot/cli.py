"""The command line: `python -m bot`, or `hare`."""

import io
import os
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.commands import add, data, evaluate, prepare, report

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    prepare.init,
    add.add,
    prepare.check,
    prepare.rehearse,
    data.status,
    data.export,
    data.backup,
    data.erase,
    report.report,
    data.notebook,
    report.plan,
    evaluate.evaluate,
    evaluate.replay,
):
    app.command()(command)

# What each extra brings, by the name that it is imported under.
EXTRAS = {
    "analysis": {"jinja2", "joblib", "matplotlib", "notebook", "pandas", "scipy", "threadpoolctl"},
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
    },
    "postgres": {"asyncpg"},
}


@app.callback(invoke_without_command=True)
def serve(
    context: typer.Context,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Remove the bot's webhook, and poll from here instead.")
    ] = False,
) -> None:
    """Run a HARE reading study. With no command, serve it: on Telegram, or without a token in a practice chat."""
    if context.invoked_subcommand in (None, "rehearse", "check"):
        # A model's matrices are small, and on a busy machine a second thread only keeps them waiting.
        for library in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ.setdefault(library, "1")
    if context.invoked_subcommand is None:
        # Until the bot is up and takes this signal over, there is nothing to finish.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        from bot.serve import serve

        serve(take_over)


def main() -> None:
    # Redirected on Windows, these would be in a code page that lacks most of an article's characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="hare")
    except Exception as error:
        # Imported late, as they would slow `--help`.
        from bot.terminal import complain
        from hare_core.errors import InputError

        if isinstance(error, ModuleNotFoundError) and (extra := _extra(error)):
            install = f'"{sys.executable}" -m pip install {_requirement(extra)}'
            complain(f"This needs the {extra} extra. Install it with:\n\n  {install}")
        elif isinstance(error, InputError):
            complain(error)
        elif isinstance(error, OSError) and error.filename:
            complain(f"{error.filename}: {error.strerror}.")
        else:
            raise
        sys.exit(1)


def _requirement(extra: str) -> str:
    clone = Path(__file__).parents[1]
    if (clone / "constraints.txt").is_file():
        return f'-c "{clone / "constraints.txt"}" -e "{clone}[{extra}]"'
    # pip finds this name already installed, and fetches only what the extra adds.
    return f'"hare-study[{extra}]"'


def _extra(error: ModuleNotFoundError) -> str | None:
    package = str(error.name).partition(".")[0]
    return next((extra for extra, packages in EXTRAS.items() if package in packages), None)
