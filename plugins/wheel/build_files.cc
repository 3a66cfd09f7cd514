// CMake and pkg-config files. No installer of wheels rewrites a prefix, so they must find their tree relative
// to their own location, and CMake must find them from the environment's root.
#include <fmt/core.h>

#include "base/text.h"
#include "plugins/builtin_support.h"
#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

// Returns a CMake file for the environment's share/cmake/ that includes the real config at `path` in the
// tree. With it, -DCMAKE_PREFIX_PATH=<environment> is enough to find the package.
std::string forwarder(const std::string& tree, const std::string& path, bool is_version_file) {
  std::string text =
      fmt::format(R"(# The package itself is in site-packages, whose path depends on the Python version.
file(GLOB _wheel_tree "${{CMAKE_CURRENT_LIST_DIR}}/../../../lib*/python*/*-packages/{0}{1}")
list(GET _wheel_tree 0 _wheel_file)
get_filename_component(_wheel_file "${{_wheel_file}}" REALPATH)
)",
                  tree, path);
  if (!is_version_file) {
    text +=
        fmt::format(R"(get_filename_component(${{CMAKE_FIND_PACKAGE_NAME}}_DIR "${{_wheel_file}}" DIRECTORY)
get_filename_component(_wheel_tree "${{${{CMAKE_FIND_PACKAGE_NAME}}_DIR}}/{}" ABSOLUTE)
list(INSERT CMAKE_PREFIX_PATH 0 "${{_wheel_tree}}")
)",
                    path_from(path, ""));
  }
  return text + "include(\"${_wheel_file}\")\n";
}

}  // namespace

void relocate_build_files(Draft& draft) {
  for (sdk::File& file : draft.files) {
    if (!is_build_file(file.archive_path) || !file.entry) continue;
    const sdk::Entry& entry = draft.payload.entries[*file.entry];
    if (entry.area != sdk::Area::prefix) continue;
    const std::string original = draft.host.text(file.content);
    std::string text = original;
    for (const auto& [full_name, soname] : draft.renamed)
      text = replace_whole(std::move(text), full_name, soname);
    text = relocate_build_file(std::move(text), file.archive_path, draft.tree, draft.payload);
    if (text != original) file.content = draft.host.bytes(text);
  }
}

std::string add_cmake_forwarders(Draft& draft) {
  std::map<std::string, std::string> forwarders;
  for (const sdk::File& file : draft.files) {
    if (!file.archive_path.ends_with(".cmake") || !file.archive_path.starts_with(draft.tree)) continue;
    const std::string path = file.archive_path.substr(draft.tree.size());
    const std::string name = file_name(path);
    for (const std::string_view suffix :
         {"-config.cmake", "Config.cmake", "-config-version.cmake", "ConfigVersion.cmake"}) {
      if (!name.ends_with(suffix)) continue;
      // find_package() looks only in folders that begin with the package's name.
      const std::string package = name.substr(0, name.size() - suffix.size());
      if (("/" + to_lower(folder_of(path))).find("/" + to_lower(package)) == std::string::npos) continue;
      forwarders.try_emplace(package + "/" + name,
                             forwarder(draft.tree, path, suffix.ends_with("ersion.cmake")));
    }
  }
  if (forwarders.empty() || !draft.payload.wheel.empty()) return "";
  for (const auto& [path, text] : forwarders)
    draft.make(draft.scheme.data + "/data/share/cmake/" + path, text);
  return fmt::format("[cmake.prefix]\n{} = {}\n", normalize_project_name(draft.payload.name),
                     draft.tree.substr(0, draft.tree.size() - 1));
}

}  // namespace rockpack::wheel
