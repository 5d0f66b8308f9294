"""A source: the video, pickle or folder of silhouettes that shows one walk."""

import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

CASIA_B_FRAME = re.compile(r"(\d+-(?:nm|bg|cl)-\d\d-\d{3})-\d+\.")


@dataclass
class Source:
    path: Path
    item: str  # what the user knows it as
    frames: list[str] | None  # file names in the folder `path`; None for a video or a pickle
    labels: dict[str, str] = field(default_factory=dict)  # subject, sequence, and any others
    layout: str = "own"
    rest: tuple[str, ...] = ()  # other fields of the user's pattern

    @property
    def is_video(self) -> bool:
        return self.frames is None and self.path.suffix.lower() != ".pkl"

    @property
    def walk(self) -> tuple[str, str]:
        """The subject, and what tells this source from their others."""
        view = [self.labels["view"]] if self.labels.get("view") else []
        return self.labels["subject"], "-".join([self.labels["sequence"], *view, *self.rest])

    @property
    def files(self) -> list[str]:
        folder = str(self.path)
        return [folder] if self.frames is None else [f"{folder}/{name}" for name in self.frames]

    @cached_property
    def origin(self) -> str:
        """Where it lies, whichever folder above it was given to `prepare`."""
        return str(self.walk_path(self.path.resolve()) if self.frames else self.path.resolve())

    @cached_property
    def content(self) -> str:
        """A hash of samples of its bytes, by which it is known when moved or copied."""
        files, hashed = self.files, hashlib.sha256(repr(self.frames).encode())
        for name in sorted({files[len(files) * quarter // 4] for quarter in (1, 2, 3)}):
            with suppress(OSError), Path(name).open("rb") as file:
                hashed.update(file.read(2**22) + str(file.seek(0, 2)).encode())
        return hashed.hexdigest()[:24]

    def walk_path(self, path: Path) -> Path:
        """Reduce its path, or the end of it, to the walk's name, which patterns describe."""
        if self.frames:
            casia_b = CASIA_B_FRAME.match(self.frames[0])  # these may share a folder
            return path / casia_b[1] if casia_b else path
        repeats = not self.is_video and path.stem == path.parent.name  # OpenGait's 090/090.pkl
        return path.parent if repeats else path.with_suffix("")


LeftOut = list[tuple[str, str]]  # item, reason
