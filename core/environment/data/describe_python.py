"""Prints facts about this interpreter."""

import importlib.machinery
import json
import os
import sys
import sysconfig

json.dump(
    {
        "minor": sys.version_info.minor,
        "free_threaded": "t" in sys.abiflags,
        "implementation": sys.implementation.name,
        "executable": sys.executable,
        "base_prefix": sys.base_prefix,
        "modules": os.path.join(sysconfig.get_path("stdlib"), "lib-dynload"),
        "site_folders": [path for path in sys.path if path.endswith("-packages")],
        "import_folders": [path for path in sys.path if os.path.isdir(path)],
        "module_suffixes": importlib.machinery.EXTENSION_SUFFIXES,
    },
    sys.stdout,
)
