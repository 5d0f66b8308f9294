"""The study files, protocols and search spaces that come with gaitray."""

from pathlib import Path

from gaitray.errors import InputError, unknown

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, a checkout beside it.
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent
STUDIES = _ROOT / "studies"
PROTOCOLS = STUDIES / "protocols"
SPACES = _ROOT / "search_spaces"


def names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.yaml"))


def listing() -> str:
    kinds = {"Studies": STUDIES, "Protocols": PROTOCOLS, "Search spaces": SPACES}
    return " ".join(f"{kind}: {', '.join(names(folder))}." for kind, folder in kinds.items())


def locate(name: str, folder: Path, kind: str, beside: Path = Path()) -> Path:
    """The user's file of that name, or their copy of the shipped one, or that one itself."""
    own = beside / Path(name).expanduser()
    for file in (own, beside / _copy_name(name, folder)):
        if file.is_file():
            return file
    if name in names(folder):
        return folder / f"{name}.yaml"
    if own.suffix or len(Path(name).parts) > 1:
        raise InputError(f"there is no file {own}: check the path.")
    raise InputError(f"there is no file {own}; {unknown(kind, name, names(folder))}")


def copy(name: str) -> list[Path]:
    """Copies each file of that name into the current folder, never over one that is there."""
    folders = STUDIES, PROTOCOLS, SPACES
    targets = {f: Path(_copy_name(name, f)) for f in folders if name in names(f)}
    if not targets:
        raise InputError(unknown("shipped file", name, [n for f in folders for n in names(f)]))
    new = {folder: target for folder, target in targets.items() if not target.exists()}
    if not new:
        there = " and ".join(map(str, targets.values()))
        raise InputError(f"{there} exists already: move it, or work in another folder.")
    for folder, target in new.items():
        target.write_bytes((folder / f"{name}.yaml").read_bytes())
    return list(new.values())


def _copy_name(name: str, folder: Path) -> str:
    if folder == SPACES:  # a study of the `cnn` may well be called cnn.yaml
        return f"{name}-space.yaml"
    shared = folder == PROTOCOLS and name in names(STUDIES)
    return f"{name}-protocol.yaml" if shared else f"{name}.yaml"
