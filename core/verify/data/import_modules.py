"""Takes the steps of a probe's job that need Python: imports, entry points and scripts.

It runs in the package's interpreter, with the probe preloaded. The two take turns, so that the steps keep
their order. runtime/probe/protocol.h describes the job and the report.
"""

from __future__ import annotations

import _imp
import importlib
import importlib.machinery
import os
import sys

PROCESS = os.getpid()
REPORT = os.environ["ROCKPACK_REPORT"]


def tell(event: str, subject: str, text: str = "") -> None:
    # A library that forks while it loads leaves a child here, which must not write to the report.
    if os.getpid() != PROCESS:
        os._exit(0)
    with open(REPORT, "ab") as report:
        fields = (
            field.replace("\0", "").encode(errors="backslashreplace") for field in (event, subject, text)
        )
        report.write(b"".join(field + b"\0" for field in fields))


def let_go_on(probe: str) -> None:
    """Lets the preloaded probe take its steps, up to the next one that is Python's.

    The probe does that in its module init function. It returns no module, so the SystemError is expected.
    """
    try:
        _imp.create_dynamic(importlib.machinery.ModuleSpec("rockpack_steps", None, origin=probe))
    except SystemError:
        return


def cycle_of(error: Exception) -> str:
    """Names the Python modules that were being imported when an import cycle broke, the innermost first."""
    names: list[str] = []
    entry = error.__traceback__ if "partially initialized module" in str(error) else None
    while entry is not None:
        if entry.tb_frame.f_code.co_name == "<module>":
            names.insert(0, entry.tb_frame.f_globals.get("__name__", ""))
        entry = entry.tb_next
    return f"; the cycle passes through {' '.join(names)}" if names else ""


def lack_behind(error: BaseException) -> str:
    """Names the missing module behind an error. Packages often replace Python's message with their own."""
    cause = error.__cause__ or error.__context__
    if cause is None or "No module named" in str(error):
        return ""
    return f"; {cause}" if isinstance(cause, ModuleNotFoundError) else lack_behind(cause)


def take(verb: str, subject: str) -> None:
    """Imports a module, or resolves an entry point, whose subject is `NAME = MODULE:ATTRIBUTE`.

    A command is looked up in the same way as by the script that an installer generates for it.
    """
    module, _, attribute = subject.rpartition(" = ")[2].partition(":")
    found = importlib.import_module(module)
    names = attribute.split(".") if attribute else []
    if verb == "command":
        found = __import__(module, fromlist=names[:1])
    for name in names:
        # The program that a plugin is for may import a submodule, where Python would look for an attribute.
        if verb == "resolve" and hasattr(found, "__path__") and not hasattr(found, name):
            importlib.import_module(f"{found.__name__}.{name}")
        found = getattr(found, name)
    if verb == "command" and not callable(found):
        raise TypeError(f"{attribute or module} is no function")


def begin_script(path: str) -> None:
    """Compiles the whole script, and runs only the imports that it begins with."""
    import ast

    with open(path, "rb") as script:
        tree = ast.parse(script.read(), path)
    body = tree.body[ast.get_docstring(tree) is not None :]
    is_import = [isinstance(statement, (ast.Import, ast.ImportFrom)) for statement in body]
    tree.body = body[: [*is_import, False].index(False)]
    sys.path.insert(0, os.path.dirname(path))
    try:
        exec(compile(tree, path, "exec", dont_inherit=True), {})
    finally:
        sys.path.remove(os.path.dirname(path))


def main() -> None:
    # A module that reads its arguments finds none, as under `python -c`.
    probe = sys.argv.pop()
    with open(os.environ["ROCKPACK_JOB"], "rb") as job:
        words = os.fsdecode(job.read()).split("\0")
    let_go_on(probe)
    for index in range(0, len(words) - 1, 2):
        verb, subject = words[index : index + 2]
        if verb not in ("import", "resolve", "command", "script"):
            continue
        try:
            if verb == "script":
                begin_script(subject)
            else:
                take(verb, subject)
            tell("done", subject)
        except Exception as error:
            sys.excepthook(type(error), error, error.__traceback__)
            tell("failed", subject, f"{type(error).__name__}: {error}{lack_behind(error)}{cycle_of(error)}")
        let_go_on(probe)


# multiprocessing runs this file again in its children.
if __name__ == "__main__":
    main()
