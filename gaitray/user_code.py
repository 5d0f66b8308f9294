"""A study's `include` file, with the user's own modules that it imports.

Those modules are read once. The driver and every worker import them from that copy, and keys hold
its hash, so the code that runs is the code that the keys stand for.
"""

import ast
import hashlib
import importlib.abc
import importlib.util
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from gaitray.errors import InputError
from gaitray.keys import SOURCE_DIGEST, digest

Sources = dict[str, tuple[Path, bytes]]  # by module: its file and the file's content


@dataclass(eq=False)
class UserCode(importlib.abc.Loader):
    """Imports the user's modules from memory."""

    name: str  # of the included module, which holds the hash of its file
    sources: Sources

    def install(self) -> None:
        """Makes imports find these modules, in place of any version loaded before."""
        others = [finder for finder in sys.meta_path if not isinstance(finder, UserCode)]
        for finder in {self, *sys.meta_path} - set(others):
            for name in vars(finder)["sources"]:
                sys.modules.pop(name, None)
        sys.meta_path[:] = [self, *others]

    def find_spec(self, name: str, *_: Any, **__: Any) -> Any:
        if name not in self.sources:
            return None
        return importlib.util.spec_from_file_location(name, self.sources[name][0], loader=self)

    def is_package(self, name: str) -> bool:
        return self.sources[name][0].stem == "__init__"

    def get_source(self, name: str) -> str:
        """Gives tracebacks their lines, on a node that lacks the file."""
        return importlib.util.decode_source(self.sources[name][1])

    def exec_module(self, module: ModuleType) -> None:
        if self.sources:
            hashes = {name: _hash(source) for name, (_, source) in self.sources.items()}
            setattr(module, SOURCE_DIGEST, digest([self.name, module.__name__, hashes]))
        if module.__name__ in self.sources:
            file, source = self.sources[module.__name__]
            exec(compile(source, file, "exec", dont_inherit=True), vars(module))


def include(path: Path) -> tuple[ModuleType, UserCode]:
    """Runs the file. It may import modules that lie beside it."""
    if not path.is_file():
        raise InputError(f"There is no file {path}: correct `include` in the study.")
    source = path.read_bytes()
    code = UserCode(f"included_{_hash(source)}", {})
    sys.path.append(str(path.parent))
    try:
        code.install()  # forgets the modules of an earlier study
        loaded = set(sys.modules)
        code.sources = _own_sources(_imports(source, ""))
        module = _run(path, source, code)
        # The file may extend `sys.path`, or import a module by a name that it computes.
        found = _own_sources([*_imports(source, ""), *sorted(set(sys.modules) - loaded)])
        if found != code.sources:
            code = UserCode(code.name, found)
            module = _run(path, source, code)
    finally:
        sys.path.remove(str(path.parent))
    return module, code


def _run(path: Path, source: bytes, code: UserCode) -> ModuleType:
    code.install()
    module = sys.modules[code.name] = ModuleType(code.name)
    module.__file__ = str(path)
    code.exec_module(module)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        line = f", line {lines[-1]}" if lines else ""
        raise InputError(f"{path}{line}: {type(error).__name__}: {error}") from None
    return module


def _own_sources(names: Iterable[str]) -> Sources:
    """Reads those of the modules that are no installed library's, and all that they import."""
    sources: Sources = {}
    pending = list(names)
    for name in pending:
        parts = name.split(".")
        for module in (".".join(parts[: depth + 1]) for depth in range(len(parts))):
            if module in sources:
                continue
            if not (file := _own_file(module, sources)):
                break
            sources[module] = file, file.read_bytes() if file.exists() else b""
            package = module if file.stem == "__init__" else module.rpartition(".")[0]
            pending += _imports(sources[module][1], package)
    return sources


def _own_file(module: str, sources: Sources) -> Path | None:
    """Finds a module's file without importing it. A bare folder stands for its `__init__.py`."""
    parent, _, name = module.rpartition(".")
    if parent:
        folder = sources[parent][0].parent
        if sources[parent][0].stem != "__init__":
            return None
        if (folder / f"{name}.py").is_file():
            return folder / f"{name}.py"
        return folder / name / "__init__.py" if (folder / name).is_dir() else None
    with suppress(ValueError, TypeError, AttributeError, StopIteration):  # not a file of Python
        spec: Any = importlib.util.find_spec(name)
        file = Path(spec.origin or Path(next(iter(spec.submodule_search_locations)), "__init__.py"))
        installed = {"site-packages", "dist-packages"} & set(file.parts)
        installed |= {name} & {"gaitray", "__main__"}
        if file.suffix == ".py" and not installed:
            return None if file.is_relative_to(sysconfig.get_path("stdlib")) else file
    return None


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Yields every name that the source may import, inside functions too."""
    with suppress(SyntaxError, ValueError, ImportError):  # running it reports these
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _hash(source: bytes) -> str:
    return hashlib.sha256(source).hexdigest()[:24]
