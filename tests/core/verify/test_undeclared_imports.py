"""A test's environment has more than the package requires, and the package must not lean on that."""

import pytest

from kit.clients import environment_of, uv_install
from kit.programs import PYTHON
from kit.verifying import verify, write_config
from kit.wheels import write_wheel

PURE = "py3-none-any"
CALL = "python -c 'import app.cli; app.cli.main()'"
# The watcher relies on Python's import machinery, so it also meets an old and a new one.
VERSIONS = ["system", *(pytest.param(version, marks=pytest.mark.full) for version in ("3.8", "3.14"))]


@pytest.fixture(scope="module", params=VERSIONS)
def python(request, tmp_path_factory):
    """An environment with `helper`, and with `space.part` in a namespace package."""
    folder = tmp_path_factory.mktemp("environment")
    files = {"helper/sub.py": b"", "space/part/__init__.py": b""}
    base = PYTHON if request.param == "system" else environment_of(f"python={request.param}") / "bin/python"
    return uv_install(folder / "env", write_wheel(folder, "helper", None, files, tag=PURE), base=base)


@pytest.fixture
def try_app(tmp_path, python):
    def run(body, status, command=CALL, metadata="", files=(), waivers=(), **test):
        source = "import contextlib, importlib.metadata, importlib.util\ndef main():\n"
        source += "".join(f"    {line}\n" for line in body.splitlines())
        files = {"app/cli.py": source.encode(), "app/backend.py": b"import helper\n", **dict(files)}
        wheel = write_wheel(tmp_path / "in", "app", None, files, tag=PURE, metadata=metadata)
        tests = [{"name": "own", "run": command, **test}]
        write_config(tmp_path, verify={"tests": tests, "waive_load": list(waivers)})
        return verify(wheel, python=python, cwd=tmp_path, status=status)

    return run


@pytest.mark.parametrize(
    ("body", "module", "place"),
    [
        ("import helper", "helper", "app/cli.py imports it at line 3"),
        ("pass\nfrom helper.sub import (\n    __doc__,\n)", "helper", "app/cli.py imports it at line 4"),
        ("from space import part", "space.part", "app/cli.py imports it at line 3"),
        ("from . import backend", "helper", "app/backend.py imports it at line 1"),
        ("try:\n    import helper\nexcept KeyboardInterrupt:\n    pass", "helper", "at line 4"),
        ("try:\n    import absent\nexcept ImportError:\n    import helper", "helper", "at line 6"),
        ("importlib.import_module('helper')", "helper", "at line 3"),
        ("name = {'h': 'helper.sub'}['h']\n__import__(name)", "helper", "at line 4"),
        (
            "try:\n    import helper\nexcept ImportError:\n    raise OSError('install it')",
            "helper",
            "at line 4",
        ),
        ("try:\n    from . import backend\nexcept Exception as e:\n    exit(e)", "helper", "backend.py"),
        ("if main:\n    import helper", "helper", "at line 4"),
    ],
)
def test_an_import_that_only_the_tests_environment_satisfies_fails(try_app, body, module, place):
    said = try_app(body, 3).stderr
    assert f"test: own passed only with the module {module}, which the package does not require" in said
    assert place in said and "checks.md#test" in said


@pytest.mark.parametrize("command", ["app", "python -m app", "sh -c 'python -I -m app'"])
def test_it_is_found_however_the_package_is_started(try_app, command):
    files = {
        "app/__main__.py": b"from .cli import main\nmain()\n",
        "app-1.0.dist-info/entry_points.txt": b"[console_scripts]\napp = app.cli:main\n",
    }
    assert "the module helper" in try_app("import helper", 3, command, files=files).stderr


@pytest.mark.parametrize(("argument", "status"), [("LAZY['h']", 3), ("sys.argv[1]", 0)])
def test_a_name_counts_if_it_comes_from_the_packages_own_table(try_app, argument, status):
    source = (
        f"import importlib, sys\nLAZY = {{'h': 'helper'}}\ndef load(): importlib.import_module({argument})\n"
    )
    command = "python -c 'import app.lazy; app.lazy.load()' helper"
    try_app("pass", status, command, files={"app/lazy.py": source.encode()})


def test_it_is_found_from_a_doctest(try_app):
    command = "python -c 'import app.cli, doctest; assert doctest.testmod(app.cli).attempted'"
    assert "the module helper" in try_app('">>> main()"\nimport helper', 3, command).stderr


def test_the_handlers_of_a_test_runner_excuse_nothing(try_app, tmp_path):
    (tmp_path / "runner.py").write_text(
        "import app.cli\ntry:\n    app.cli.main()\nexcept Exception:\n    exit(1)\n"
    )
    assert "the module helper" in try_app("import helper", 3, "python runner.py").stderr


@pytest.mark.parametrize(
    "body",
    [
        "try:\n    import helper\nexcept ImportError:\n    pass",
        "try:\n    import helper.sub\nexcept (OSError, ModuleNotFoundError):\n    pass",
        "try:\n    from . import backend\nexcept:\n    pass",
        "errors = (OSError, ImportError)\ntry:\n    import helper\nexcept errors:\n    pass",
        "if importlib.util.find_spec('helper'): import helper",
        "if importlib.util.find_spec('helper'):\n    import space.part",
        "importlib.import_module('PLUGIN=HELPER'.lower().partition('=')[2])",
        "with contextlib.suppress(KeyError):\n    try:\n        import helper\n"
        "    except ImportError:\n        raise KeyError",
        "with contextlib.suppress(ImportError):\n    import helper",
        "if importlib.util.find_spec('helper'):\n    import helper.sub",
        "try:\n    importlib.metadata.version('helper')\nexcept ImportError:\n    return\nimport helper",
    ],
)
def test_an_optional_import_passes(try_app, body):
    try_app(body, 0)


@pytest.mark.parametrize(
    "how",
    [
        {"metadata": "Requires-Dist: helper\n"},
        {"metadata": "Provides-Extra: more\nRequires-Dist: helper; extra == 'more'\n"},
        {"command": "python -c 'import helper, app.cli; app.cli.main()'"},
        {"waivers": [{"library": "helper", "reason": "the cluster has it"}]},
        {"isolate": False},
    ],
)
def test_a_module_that_users_will_have_passes(try_app, how):
    try_app("import helper.sub", 0, **how)


@pytest.mark.parametrize("module", ["selftest", "tests.check"])
def test_the_packages_own_tests_may_import_their_tools(try_app, module):
    files = {f"app/{module.replace('.', '/')}.py": b"import helper\n"}
    try_app("pass", 0, f"python -m app.{module}", files=files)


@pytest.mark.parametrize(
    "body",
    [
        "assert importlib.metadata.version('app') == '1.0'",
        "assert 'app' in [each.metadata['Name'] for each in importlib.metadata.distributions()]",
        "importlib.metadata.entry_points()",
        "importlib.invalidate_caches()",
        "import pkgutil\nassert 'app' in [each.name for each in pkgutil.iter_modules()]",
        "import pkgutil\nassert pkgutil.get_data('app', 'backend.py')",
    ],
)
def test_what_asks_every_finder_still_works(try_app, body):
    try_app(body, 0)


def test_a_module_that_is_nowhere_gets_advice_about_requirements(try_app):
    said = try_app("import absent", 3).stderr
    assert "into the package or its requirements" in said and "isolate: false" not in said
