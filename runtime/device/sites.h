// Lists the folders in which an installer may have put a device package, if it is not beside its host
// package. That happens with `pip install --user`, with a `--target` folder for each wheel, and with uv's
// `--link-mode symlink`. In Python these are the folders of sys.path.
#pragma once

// Returns a run of NUL-terminated strings that ends with an empty one, or null. The caller frees it. `loader`
// is the path of the host package's loader.
char* list_sites(const char* loader);
