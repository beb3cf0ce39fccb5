"""`ndbridge export`."""

from pathlib import Path
from typing import Annotated

import typer

from ndbridge.infer._cli import options, terminal
from ndbridge.infer._importers.opening import open_model
from ndbridge.infer._ndb.archive import Archive


def export(
    loading: options.Loading,
    model: options.ModelArgument,
    out: Annotated[Path, typer.Argument(help="The .ndb file to write.", show_default=False)],
    dtype: Annotated[
        list[options.Precision] | None,
        typer.Option(help="Give it twice for both; the first is the file's own."),
    ] = None,
    shape: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{options.SHAPE_HELP} Without it free lengths stay free. It may be repeated.",
            metavar="LENGTHS",
        ),
    ] = None,
) -> None:
    """Save a model as one .ndb file, with its labels and preprocessing."""
    if out.suffix != ".ndb":  # also catches swapped arguments, before they overwrite something
        raise ValueError(f"the file to write must end in .ndb, got {str(out)!r}")
    shapes = list(map(options.parse_shapes, shape)) if shape else None
    source = open_model(model, **loading)
    source.save(out, [each.value for each in dtype] if dtype else None, shapes)
    terminal.show_line(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")
    if steps := Archive(out).manifest.preprocess:
        terminal.show_line(f"It prepares images by {steps}")
