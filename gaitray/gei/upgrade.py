"""Taking over the records of format 1, which did not say what they were made from."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

from gaitray.gei import state
from gaitray.gei.output import walk_names
from gaitray.gei.sources import Source
from gaitray.gei.walk import Settings, gei_stem
from gaitray.images import read_grey

_METHOD = 2  # the last that wrote format 1


def upgrade(out: Path, records: state.Records, sources: dict[str, Source], now: Settings) -> None:
    """Recognise this run's sources by their former keys. Other records stay as they are."""
    unknown = {key: old for key, old in records.items() if not old.origin}
    if not unknown:
        return
    geis = (out / str(gei["path"]) for old in unknown.values() for gei in old.geis)
    size = next((len(read_grey(gei)) for gei in geis if gei.exists()), now.size)
    kept_frames = any(any(old.frames) for old in unknown.values())
    then = now._replace(size=size, keep_frames=kept_frames)
    found = False
    for source in sources.values():
        for former in _former_keys(source, then):
            if old := unknown.pop(former, None):
                found, old.origin, old.content = True, source.origin, source.content
                state.save(out, former, old)
                break
    # Such a folder held one source. If it is this one, the other walks' files have only changed.
    walks = {gei_stem(source).casefold(): source for source in sources.values() if found}
    for key, old in unknown.items():
        for walk in walk_names(old) & walks.keys():
            old.origin = walks[walk].origin
            state.save(out, key, old)


def _former_keys(source: Source, then: Settings) -> Iterator[str]:
    """Yield each key that the source may have had."""
    parts = source.walk_path(Path(source.item)).parts or (source.path.name,)
    # A layout that was not yet known had one of its folders taken for the subject.
    by_folder = [
        {"subject": part, "sequence": "-".join(parts[level + 1 :]) or "walk"}
        for level, part in enumerate(parts)
    ]
    usual = then._replace(segmenter="background", weights=None).for_source(source)
    for labels, settings in product([source.labels, *by_folder], {then.for_source(source), usual}):
        yield state.record_key(replace(source, labels=labels), settings, _METHOD)
