"""The tables of an output folder, and the summary for the screen."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from gaitray.files import write_csv
from gaitray.gei.sources import LeftOut
from gaitray.gei.walk import Row, SourceRecord, frame_path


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
    set_aside: int  # GEIs of files that have changed since, now in `out/replaced`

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
        if self.without_frames:
            lines.append(f"  none for {self.without_frames:,} GEIs; prepare them with --frames")
        if self.kept:
            lines.append(f"GEIs kept from other files, or from files now gone: {self.kept:,}")
        if self.set_aside:
            lines.append(f"GEIs of changed files: {self.set_aside:,}, in {self.out / 'replaced'}")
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
    frames: list[Row] = [
        {**gei, "path": frame_path(gei, number), "frame": number}
        for record in records
        for gei, numbers in zip(record.geis, record.frames, strict=True)
        for number in numbers
    ]
    left_out = unread + [entry for record in records for entry in record.left_out]
    thinned = [entry for record in records for entry in record.thinned]
    omissions: list[Row] = [{"item": item, "reason": why} for item, why in left_out + thinned]
    _write(out / "left_out.csv", omissions, ["item", "reason"])
    _write(out / "manifest.csv", geis, ["path", "subject", "sequence", "cycle_frames"])
    if frames:
        _write(out / "frames.csv", frames, ["path", "subject", "sequence", "frame"])
    else:
        (out / "frames.csv").unlink(missing_ok=True)
    return Summary(
        out=out,
        sources=len(current),
        reused=reused,
        geis=len(geis),
        subjects=tuple(dict.fromkeys(str(gei["subject"]) for gei in geis)),
        frames=len(frames),
        left_out=dict(Counter(reason for _, reason in left_out)),
        dropped_frames=sum(record.dropped_frames for record in records),
        kept=sum(len(record.geis) for record in earlier),
        without_frames=sum(bool(frames) and not kept for o in records for kept in o.frames),
        set_aside=set_aside,
    )


def _write(path: Path, rows: list[Row], first: list[str]) -> None:
    import pandas as pd

    columns = dict.fromkeys([*first, *(column for row in rows for column in row)])
    write_csv(path, pd.DataFrame(rows, columns=list(columns)))
