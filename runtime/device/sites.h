// The folders in which an installer may have put a device package, if not beside its host: with `--user`, in
// a folder for each wheel, or where only symlinks bring the two together.
#pragma once

// Strings up to an empty one, which the caller frees; or null. `loader` is the path of the host's loader.
char* list_sites(const char* loader);
