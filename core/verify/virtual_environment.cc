
#include "core/verify/virtual_environment.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "base/glob.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "rpath/resolver.h"

namespace rockpack {

void add_interpreter(const Python& python, const fs::path& prefix) {
  const fs::path interpreter = fs::canonical(python.executable);
  write_file(prefix / "pyvenv.cfg", fmt::format("home = {}\ninclude-system-site-packages = false\n",
                                                interpreter.parent_path().string()));
  for (const std::string& suffix :
       {std::string(), std::string("3"), python.version.number(), to_string(python.version)})
    link_tree(interpreter, prefix / "bin" / ("python" + suffix));
}

std::vector<fs::path> libraries_from_library_path(const Python& python) {
  std::vector<fs::path> folders;
  for (const std::string& folder : split(environment_variable("LD_LIBRARY_PATH"), ":"))
    folders.push_back(fs::absolute(folder));
  if (folders.empty()) return {};
  Resolver with_path({.library_path = folders});
  Resolver without({});
  std::vector<fs::path> roots = children_matching(python.modules, "*.so");
  roots.push_back(fs::canonical(python.executable));
  std::vector<fs::path> libraries;
  for (const fs::path& path : roots) {
    if (!is_elf(Content::of_file(path))) continue;
    const auto root = read_loaded_file(path);
    const bool is_whole = load_order(without, root).missing.empty();
    for (const auto& file : load_order(with_path, root).files) {
      const auto holds_it = [&](const fs::path& folder) {
        std::error_code absent;
        return fs::equivalent(folder, file->path.parent_path(), absent);
      };
      // libpython is taken from LD_LIBRARY_PATH even if the system has one too, since that may be another
      // build.
      const bool is_wanted = !is_whole || file->path.filename().native().starts_with("libpython");
      if (file != root && is_wanted && std::ranges::any_of(folders, holds_it))
        add_once(libraries, file->path);
    }
  }
  return libraries;
}

}  // namespace rockpack
