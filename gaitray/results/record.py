"""`study.json`: what a study is and how far it has come. It holds no picture of a person."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError, model_validator

from gaitray.cell import Cell, Protocol, Subset
from gaitray.errors import InputError
from gaitray.files import write_text

FORMAT = 2
RECORD = "study.json"


class CellState(BaseModel):
    cell: Cell
    state: Literal["done", "waiting", "failed"]
    reason: str = ""  # why it failed
    gallery: str = ""  # for identity, the name of the enrolled set
    subset: Subset = Subset()


class Region(BaseModel):
    """An occlusion, as the report needs it."""

    kind: str
    family: str
    settings: dict[str, Any]
    hidden: float  # mean share of the silhouettes' mass that it hides
    pixels: list[int]  # its mask on `Record.figure`, as flat indices


class Method(BaseModel):
    """A backbone or restorer under the name that the cells use."""

    kind: str  # the registered name: `cnn` for `cnn-default`
    settings: dict[str, Any]
    search: dict[str, Any] | None = None
    control: str = ""  # if it is searched, the name of its twin at the untuned settings
    uses_mask: bool = False
    random: bool = True  # the seed may change it


class Record(BaseModel):
    format: int = FORMAT
    name: str
    note: str = ""  # shown with every summary of the results
    generated: bool
    fingerprint: str  # of the images and labels
    samples: int
    subjects: int
    folds: int
    repeats: int
    seeds: int = 1  # fits of each random model on each split
    seed: int
    metric: Literal["balanced_accuracy", "accuracy"] = "balanced_accuracy"
    alpha: float = 0.05
    margin: float = 0.05
    paper: Literal["occlusion", "identification"] | None = None  # published figures to show
    tasks: dict[str, str]  # each one's kind
    classes: dict[str, list[str]]  # by task; for a number, the values that it takes
    protocols: dict[str, Protocol]
    backbones: dict[str, Method]
    restorers: dict[str, Method]
    regions: dict[str, Region]  # by occlusion, in the study's order
    figure: list[list[int]]  # a generated GEI, to draw regions on
    cells: list[CellState]
    settings: dict[str, Any]  # the study file with its defaults filled in
    provenance: dict[str, str]  # versions and hardware
    gaps: list[str] = []  # what was left out or missing, a sentence each

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("format") == 1:
            from gaitray.results.migration import record_from_format_1

            return record_from_format_1(given)
        return given

    @property
    def grid(self) -> list[Cell]:
        return [state.cell for state in self.cells]

    def save(self, folder: Path) -> None:
        write_text(folder / RECORD, self.model_dump_json())

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / RECORD
        if not path.is_file():
            raise InputError(f"{folder} holds no study: give the --out folder of `gaitray run`.")
        try:
            record = cls.model_validate_json(path.read_bytes())
        except ValidationError:
            raise InputError(
                f"{path} is damaged, or from a newer gaitray: copy it again."
            ) from None
        if record.format > FORMAT:
            raise InputError(f"{path} was written by a newer gaitray: upgrade to open it.")
        return record
