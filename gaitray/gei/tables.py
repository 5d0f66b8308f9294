"""The tables of an output folder, and the summary for the screen."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from gaitray.files import atomic, csv_text, write_csv
from gaitray.gei.sources import LeftOut
from gaitray.gei.walk import Row, SourceRecord
from gaitray.images.walk_files import frames_path

if TYPE_CHECKING:
    import pandas as pd

_END = "\r\n\x1e"  # ends a row unmistakably, though a label may hold a line break


@dataclass(frozen=True)
class Summary:
    out: Path
    sources: int  # videos and silhouette folders
    reused: int  # of those, the ones an earlier run had finished
    geis: int
    subjects: tuple[str, ...]
    frames: int  # aligned frames kept
    left_out: dict[str, int]  # files, folders and passes, by reason
    dropped_frames: int
    kept: int  # of `geis`, those that earlier runs made from other files
    without_frames: int  # GEIs with no aligned frames, where others have them
    set_aside: int  # GEIs of changed files or of an earlier method, now in `out/replaced`
    short: int  # of `geis`, those of walks without a whole cycle, kept for their frames

    def __str__(self) -> str:
        from gaitray.data.spelling import some  # which brings pandas, of no use to workers

        reused = f" ({self.reused:,} done earlier)" if self.reused else ""
        lines = [
            f"Videos and silhouette folders: {self.sources:,}{reused}",
            f"Subjects: {len(self.subjects):,} ({some(self.subjects, 20)})",
            f"GEIs: {self.geis:,}, in {self.out / 'manifest.csv'}",
        ]
        if self.frames:
            lines.append(f"Aligned frames: {self.frames:,}, in {self.out / 'frames.csv'}")
        if self.short:
            lines.append(f"  walks without a whole gait cycle, kept for them: {self.short:,}")
        if self.without_frames:
            lines.append(f"  none for {self.without_frames:,} GEIs; prepare them with --frames")
        if self.kept:
            lines.append(f"GEIs kept from other files, or from files now gone: {self.kept:,}")
        if self.set_aside:
            lines.append(f"Former GEIs: {self.set_aside:,}, moved to {self.out / 'replaced'}")
        if self.left_out or self.dropped_frames:
            lines.append(f"Left out, and listed in {self.out / 'left_out.csv'}:")
            reasons = [f"{why} ({count:,})" for why, count in Counter(self.left_out).most_common()]
            lines += [f"  {reason}" for reason in reasons[:5]]
            if reasons[5:]:
                lines.append(f"  and for {len(reasons) - 5:,} other reasons")
            if self.dropped_frames:
                lines.append(f"  single frames without a clear walker ({self.dropped_frames:,})")
        return "\n".join(lines)


def remove_tables(out: Path) -> None:
    for table in "manifest.csv", "frames.csv":
        (out / table).unlink(missing_ok=True)


def write_tables(
    out: Path,
    earlier: list[SourceRecord],
    current: list[SourceRecord],
    unread: LeftOut,
    *,
    reused: int,
    set_aside: int,
) -> Summary:
    """List what other sources gave earlier, and then what this run's did."""
    records = earlier + current
    geis = [gei for record in records for gei in record.geis]
    numbers = [kept for record in records for kept in record.frames]
    frames = sum(map(len, numbers))
    left_out = unread + [entry for record in records for entry in record.left_out]
    thinned = [entry for record in records for entry in record.thinned]
    omissions: list[Row] = [{"item": item, "reason": why} for item, why in left_out + thinned]
    _write(out / "left_out.csv", omissions, ["item", "reason"])
    _write(out / "manifest.csv", geis, ["path", "subject", "sequence", "cycle_frames"])
    if frames:
        _write_frames(out / "frames.csv", geis, numbers)
    else:
        (out / "frames.csv").unlink(missing_ok=True)
    return Summary(
        out=out,
        sources=len(current),
        reused=reused,
        geis=len(geis),
        subjects=tuple(dict.fromkeys(str(gei["subject"]) for gei in geis)),
        frames=frames,
        left_out=dict(Counter(reason for _, reason in left_out)),
        dropped_frames=sum(record.dropped_frames for record in records),
        kept=sum(len(record.geis) for record in earlier),
        without_frames=numbers.count([]) if frames else 0,
        set_aside=set_aside,
        short=sum(not gei["cycle_frames"] for gei in geis),
    )


def _write(path: Path, rows: list[Row], first: list[str]) -> None:
    write_csv(path, _table(rows, first))


def _write_frames(path: Path, geis: list[Row], numbers: list[list[int]]) -> None:
    """Write a row for each frame. A walk's text is escaped and quoted once, not for each."""
    rows: list[Row] = [{**gei, "path": str(frames_path(str(gei["path"])))} for gei in geis]
    table = _table(rows, ["path", "subject", "sequence"])
    header, *walks = csv_text(table, _END).split(_END)[:-1]
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        file.write(f"{header},frame\n")
        for walk, kept in zip(walks, numbers, strict=True):
            file.writelines(f"{walk},{number}\n" for number in kept)


def _table(rows: list[Row], first: list[str]) -> pd.DataFrame:
    import pandas as pd

    columns = dict.fromkeys([*first, *(column for row in rows for column in row)])
    return pd.DataFrame(rows, columns=list(columns))
