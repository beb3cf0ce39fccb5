"""The `ndbridge` command."""

import logging
import platform
import sys
import warnings
from typing import Annotated

import typer

import ndbridge as nd
from ndbridge.infer._cli import terminal
from ndbridge.infer._cli.exporting import export
from ndbridge.infer._cli.inspecting import inspect
from ndbridge.infer._cli.options import with_loading_options
from ndbridge.infer._cli.pictures import classify, detect
from ndbridge.infer._cli.precision import precision
from ndbridge.infer._ndb.text import SCRIPT_VERSION

app = typer.Typer(
    help="Run, examine and export models, in float32 or float64.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (classify, detect, inspect, precision, export):
    app.command()(with_loading_options(command))


def _show_version(asked: bool) -> None:
    if asked:
        terminal.show_line(f"ndbridge {nd.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    _version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


@app.command()
def info() -> None:
    """Show the version, and what of this machine is used."""
    terminal.show_facts(
        {
            "ndbridge": [nd.__version__],
            "Python": [platform.python_version()],
            "platform": [f"{platform.system()} {platform.machine()}"],
            "instruction set": [f"{nd.isa()} (available: {', '.join(nd.available_isas())})"],
            "threads": [str(nd.get_num_threads())],
            "devices": [", ".join(nd.devices())],
            ".ndb version": [str(SCRIPT_VERSION)],
        }
    )


def main() -> None:
    # Each failure is one line of ours, without the libraries' retries and remarks around it.
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    try:
        app()
    except terminal.EXPECTED_FAILURES as error:
        terminal.show_error(error)
        sys.exit(1)
