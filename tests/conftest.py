import os
import resource
import shutil

import pytest

from kit.clients import Unavailable
from kit.programs import ROCKPACK, run
from kit.store import STORE

# These need a real GPU, so they run only when they are named.
collect_ignore = ["hardware"]

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
for name in list(os.environ):
    if name.startswith(("AWS_", "GITHUB_", "PIP_FIND_LINKS", "ROCM_PATH", "LD_LIBRARY_PATH", "SOURCE_DATE")):
        del os.environ[name]
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Tests share one member cache, so that real ROCm is compressed once and the user's cache is left alone.
os.environ["XDG_CACHE_HOME"] = str(STORE / "cache-home")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1], str(call.excinfo.value))
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"a test may not skip under CI=true: {report.longrepr}"
    item.has_failed = report.failed or getattr(item, "has_failed", False)


@pytest.fixture
def tmp_path(tmp_path, request):
    """Packages are large, so only the folder of a test that failed is kept."""
    yield tmp_path
    if not request.node.has_failed:
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def rockpack(tmp_path):
    """Runs the program in the test's folder. Takes the keywords of kit.programs.run."""
    return lambda *words, cwd=tmp_path, **options: run(ROCKPACK, *words, cwd=cwd, **options)
