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


def copy(name: str) -> Path:
    """Into the current folder, never over a file that is there."""
    files = {
        n: folder / f"{n}.yaml" for folder in (STUDIES, PROTOCOLS, SPACES) for n in names(folder)
    }
    if name not in files:
        raise InputError(unknown("shipped file", name, files))
    target = Path(_copy_name(name, files[name].parent))
    if target.exists():
        raise InputError(f"{target} exists already: move it, or work in another folder.")
    target.write_bytes(files[name].read_bytes())
    return target


def _copy_name(name: str, folder: Path) -> str:
    # A study of the `cnn` may well be called cnn.yaml.
    return f"{name}-space.yaml" if folder == SPACES else f"{name}.yaml"
