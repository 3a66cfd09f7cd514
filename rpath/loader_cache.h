// ld.so.cache, which ldconfig writes. Private to rpath/.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rockpack::elf {

// Maps each library name to its paths, for every architecture, in the loader's order of preference. Builds
// for particular CPUs (glibc-hwcaps) are left out, since a package must run on any CPU. A corrupt cache
// counts as empty, as it does for the loader.
std::multimap<std::string, std::string> parse_loader_cache(std::string_view cache);

}  // namespace rockpack::elf
