"""Options that several commands share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter
from cyclopts.validators import Number

from knnbatch.cli.terminal import Terminal

if TYPE_CHECKING:
    from knnbatch.workspace import Workspace

Folder = Annotated[
    Path | None,
    Parameter(name=("--workspace", "-w"), help="The workspace. Else KNNBATCH_WORKSPACE, else ./workspace."),
]
Files = Annotated[list[str], Parameter(help="Files, folders or globs.")]
Count = Annotated[int, Parameter(validator=Number(gte=1, lt=2**62))]
Format = Literal["table", "csv", "json"]
DaskAddress = Annotated[str | None, Parameter(help="Score on the Dask scheduler at this address.")]


@Parameter(name="*")
@dataclass(kw_only=True)
class Delivering:
    id: Annotated[str | None, Parameter(help="The column that names each row.")] = None
    replaces: Annotated[list[Count], Parameter(help="The batch that the file replaces. Repeatable.")] = field(
        default_factory=list
    )
    append: Annotated[bool, Parameter(help="Add the rows, although they look like an earlier file's.")] = (
        False
    )
    accept: Annotated[bool, Parameter(help="Publish the file, although it is mostly unfamiliar.")] = False
    sheet: Annotated[str | None, Parameter(help="The sheet of a workbook.")] = None
    columns: Annotated[str | None, Parameter(help="A,B,C: the column names of a file with no header.")] = None
    encoding: Annotated[str | None, Parameter(help="The text encoding, if it is not UTF-8.")] = None
    separator: Annotated[str | None, Parameter(help="The character between fields.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, Parameter(help="The decimal mark.")] = None


def opened(folder: Path | None) -> "Workspace":
    from knnbatch.workspace import Workspace

    return Workspace(folder, Terminal())
