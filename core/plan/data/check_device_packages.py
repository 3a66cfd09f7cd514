"""Names each device package of this package that is from another build. rockpack wrote this module."""

import glob
import os
import sys

PACKAGE = "{package}"
BUILD = b"{build}"

# An installer leaves a device package in place when it upgrades the host package alone. The code file lies in
# a folder whose name begins with the package's, and the wheel format's `libs_folder` may add a level. Bytes
# 16 to 32 of that file name its build.
folders = os.path.join(glob.escape(os.path.dirname(__file__)), PACKAGE.replace("-", "_") + "*")
for level in ["", "*"]:
    for path in glob.glob(os.path.join(folders, level, "lib", PACKAGE + "-device-*.gpucode")):
        with open(path, "rb") as file:
            if file.read(32)[16:] != BUILD:
                name = os.path.splitext(os.path.basename(path))[0]
                print(
                    f"{PACKAGE}: {name} is from another build, and so are its kernel files; "
                    "upgrade or uninstall it",
                    file=sys.stderr,
                )
