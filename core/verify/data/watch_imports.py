"""Reports the modules that a package takes from the environment of its tests.

A test can import all that its Python environment has, since it needs tools such as pytest. A user has only
the package's requirements, so a function that imports anything else passes the test and fails for them.

A .pth file starts this in each of a test's Python processes. It only observes, and user_tests.cc judges what
it reports. Only the first search for a module counts: if the test imported the module itself, a user who
makes the same calls has it too, and if the package looked before it imported, it can do without.
"""

from __future__ import annotations

import ast
import contextlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType, ModuleType

CATCHES_IMPORT_ERROR = {"ModuleNotFoundError", "ImportError", "Exception", "BaseException"}


def statements_at(frame: FrameType) -> list[ast.stmt]:
    """The statements that contain the frame's current line."""
    with open(frame.f_code.co_filename, "rb") as source:
        nodes = ast.walk(ast.parse(source.read()))
    return [node for node in nodes if isinstance(node, ast.stmt) and holds(node, frame.f_lineno)]


def holds(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or 0)


def top_of(module: str) -> str:
    return module.partition(".")[0]


def imports(statement: ast.stmt, module: str) -> bool:
    if isinstance(statement, ast.ImportFrom):
        return statement.level == 0 and top_of(statement.module or "") == top_of(module)
    names = statement.names if isinstance(statement, ast.Import) else []
    return any(top_of(alias.name) == top_of(module) for alias in names)


def is_guarded(frame: FrameType) -> bool:
    """Whether a `try` or `with suppress(...)` around the frame's line would catch an ImportError."""
    caught: list[ast.expr] = []
    for statement in statements_at(frame):
        if isinstance(statement, ast.Try) and any(holds(each, frame.f_lineno) for each in statement.body):
            caught += [handler.type or ast.Name("BaseException") for handler in statement.handlers]
        if isinstance(statement, ast.With):
            caught += [item.context_expr for item in statement.items]
    nodes = (node for each in caught for node in ast.walk(each))
    return any(isinstance(node, ast.Name) and node.id in CATCHES_IMPORT_ERROR for node in nodes)


def module_of(frame: FrameType) -> str:
    """Under `python -m`, only the spec has the module's real name."""
    return str(getattr(frame.f_globals.get("__spec__"), "name", frame.f_globals.get("__name__", "")))


def report_if_required(module: str, frame: FrameType | None) -> None:
    callers = []
    while frame is not None:
        if not frame.f_code.co_filename.startswith("<frozen importlib"):
            callers.append(frame)
        frame = frame.f_back
    if not callers or not callers[0].f_code.co_filename.startswith(sys.prefix):
        return
    importer = module_of(callers[0])
    # Without an import statement, the search came from find_spec() or native code, which may not insist.
    if not any(imports(statement, module) for statement in statements_at(callers[0])):
        return
    # A test runner catches everything, so only the handlers of the importer's own package count.
    if any(is_guarded(each) for each in callers if top_of(module_of(each)) == top_of(importer)):
        return
    place = f"{module} {callers[0].f_lineno}"
    with open(os.environ.get("ROCKPACK_REPORT", os.devnull), "ab") as report:
        report.write(os.fsencode(f"undeclared\0{callers[0].f_code.co_filename}\0{place}\0"))


class Watcher:
    """An import finder that stands directly before Python's PathFinder, and gives the same answers."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = tuple(os.path.join(folder, "") for folder in folders)
        self.searched: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and (spec.origin or "").startswith(self.folders):
            is_first = self.searched.isdisjoint([name, name.rpartition(".")[0]])
            self.searched.add(name)
            # A module may have no source, and a test may have replaced open(). Neither must fail the import.
            with contextlib.suppress(Exception):
                if is_first:
                    report_if_required(name, sys._getframe(1))
        return spec

    def find_distributions(self, context: object = None) -> list[object]:
        """Asking importlib.metadata for a project's version is another way to look before importing."""
        self.searched.add(str(getattr(context, "name", "")).lower().replace("-", "_"))
        return []


# The folders to watch are listed in the .pth file of the same name.
with open(os.path.splitext(__file__)[0] + ".pth", "rb") as lines:
    listed = [line for line in os.fsdecode(lines.read()).splitlines() if os.path.isabs(line)]
sys.meta_path.insert(sys.meta_path.index(PathFinder), Watcher(listed))
