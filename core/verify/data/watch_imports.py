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
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import FrameType, ModuleType


def top_of(module: str) -> str:
    return module.partition(".")[0]


def name_called(node: ast.AST | None) -> str:
    """Gives `exit` for both `exit(1)` and `sys.exit(1)`, and "" for anything that is no call."""
    function = node.func if isinstance(node, ast.Call) else None
    return str(getattr(function, "attr", getattr(function, "id", "")))


class Caller:
    """A frame of the stack, with the syntax around its current line."""

    def __init__(self, frame: FrameType) -> None:
        self.frame = frame
        self.nodes: list[ast.AST] = []
        # A doctest's example has no file.
        with contextlib.suppress(OSError), open(frame.f_code.co_filename, "rb") as source:
            self.nodes = list(ast.walk(ast.parse(source.read())))
        self.around = [node for node in reversed(self.nodes) if self.is_within(node)]  # The innermost first.

    def is_within(self, node: ast.AST) -> bool:
        return getattr(node, "lineno", 0) <= self.frame.f_lineno <= getattr(node, "end_lineno", 0)

    def names(self, module: str) -> bool:
        """Whether this line imports the module by a name of its own, unlike a plugin's loader."""
        names: list[object] = []
        for node in self.around:
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            if isinstance(node, ast.ImportFrom) and node.level == 0:
                names.append(node.module)
            if name_called(node) in ("import_module", "__import__"):
                names += self.constants()
        return any(isinstance(name, str) and top_of(name) == top_of(module) for name in names)

    def constants(self) -> list[object]:
        """Those of the current function or statement, and of the tables that it uses."""
        functions = [
            node for node in self.around if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
        ]
        scope: list[ast.AST] = [[*functions, self.around[-1]][0]]
        used = {node.id for node in ast.walk(scope[0]) if isinstance(node, ast.Name)}
        for node in ast.iter_child_nodes(self.nodes[0]):
            targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
            if any(isinstance(target, ast.Name) and target.id in used for target in targets):
                scope.append(node)
        return [node.value for each in scope for node in ast.walk(each) if isinstance(node, ast.Constant)]

    def handlers(self) -> Iterator[tuple[bool, bool]]:
        """For each handler around the line: whether it catches a failed import, and whether it goes on."""
        for node in self.around:
            if isinstance(node, ast.Try) and any(map(self.is_within, node.body)):
                for handler in node.handlers:
                    last = handler.body[-1]
                    gives_up = (
                        isinstance(last, ast.Raise) or name_called(getattr(last, "value", None)) == "exit"
                    )
                    yield handler.type is None or self.catches(handler.type), not gives_up
            for call in [item.context_expr for item in node.items] if isinstance(node, ast.With) else []:
                if isinstance(call, ast.Call) and name_called(call) == "suppress":
                    yield self.catches(ast.Tuple(call.args, ast.Load())), True

    def catches(self, types: ast.expr) -> bool:
        code = compile(ast.fix_missing_locations(ast.Expression(types)), "<handler>", "eval")
        return issubclass(ModuleNotFoundError, eval(code, self.frame.f_globals, self.frame.f_locals))


def package_of(frame: FrameType) -> str:
    """Under `python -m`, only the spec has the module's real name."""
    return top_of(getattr(frame.f_globals.get("__spec__"), "name", frame.f_globals.get("__name__", "")))


def would_go_on(frames: list[FrameType]) -> bool:
    """Whether the package would get over a failure of the import.

    A test runner catches everything, so only the handlers of the importer's own package count.
    """
    is_replaced = False  # A handler has raised an error of its own, which any later one may catch.
    for frame in [each for each in frames if package_of(each) == package_of(frames[0])]:
        for catches, goes_on in Caller(frame).handlers():
            if (catches or is_replaced) and goes_on:
                return True
            is_replaced |= catches
    return False


class Watcher:
    """An import finder that stands directly before Python's PathFinder, and gives the same answers."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = tuple(os.path.join(folder, "") for folder in folders)
        self.searched: set[str] = set()
        # The packages that have found an optional module. That may decide which branch of an `if` they take.
        self.adapting: set[str] = set()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec is not None and (spec.origin or "").startswith(self.folders):
            is_first = self.searched.isdisjoint([name, name.rpartition(".")[0]])
            self.searched.add(name)
            # A test may have replaced open() or anything else, and that must not fail the import.
            with contextlib.suppress(Exception):
                if is_first:
                    self.report_if_required(name, sys._getframe(1))
        return spec

    def find_distributions(self, context: object = None) -> Iterator[object]:
        """Asking importlib.metadata for a project's version is another way to look before importing."""
        self.searched.add(str(getattr(context, "name", "")).lower().replace("-", "_"))
        return iter(())  # Python 3.8 calls next() on it.

    def report_if_required(self, module: str, frame: FrameType | None) -> None:
        frames: list[FrameType] = []
        is_import = False  # Otherwise it is only a search, as by find_spec().
        while frame is not None:
            if package_of(frame) in ("importlib", "_frozen_importlib"):
                is_import |= not frames and frame.f_code.co_name == "_find_and_load"
            else:
                frames.append(frame)
            frame = frame.f_back
        file, package = frames[0].f_code.co_filename, package_of(frames[0])
        if not file.startswith(sys.prefix):
            return
        if not is_import or would_go_on(frames):
            self.adapting.add(package)
            return
        importer = Caller(frames[0])
        is_optional = package in self.adapting and any(isinstance(node, ast.If) for node in importer.around)
        if importer.names(module) and not is_optional:
            with open(os.environ["ROCKPACK_REPORT"], "ab") as report:
                report.write(os.fsencode(f"undeclared\0{file}\0{module} {frames[0].f_lineno}\0"))


# The folders to watch are listed in the .pth file of the same name.
with open(os.path.splitext(__file__)[0] + ".pth", "rb") as lines:
    listed = [line for line in os.fsdecode(lines.read()).splitlines() if os.path.isabs(line)]
sys.meta_path.insert(sys.meta_path.index(PathFinder), Watcher(listed))
