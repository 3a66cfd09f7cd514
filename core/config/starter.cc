// Writes the config of `rockpack init`, by guessing from the wheels, the install prefix and the
// CMakeLists.txt in a project's folder.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "core/config/config_file.h"

namespace rockpack {
namespace {

constexpr std::string_view optional_keys = R"(
# Fail unless every library has code for these GPUs, and drop the code for all others.
# gpus: [gfx110X-all, gfx942]

# bundle puts ROCm inside, depend takes it from other packages, and system leaves it to the user.
# runtime: bundle

# verify:
#   tests:
#     - run: python -m pytest
#       needs: gpu
#       timeout: 10m
)";

std::string yaml_quoted(const std::string& text) {
  return "'" + replace_all(replace_all(text, "'", "''"), "${", "$${") + "'";
}

// Finds the first of the usual folders that holds wheels, and returns a glob for each project in it.
std::set<std::string> find_wheels(const fs::path& folder) {
  std::set<std::string> globs;
  for (const std::string place : {"", "wheels/", "build/", "dist/", "wheelhouse/"}) {
    // The wheels of a rockpack dist are results, not inputs.
    if (!globs.empty() || !fs::is_directory(folder / place) || fs::exists(folder / place / "manifest"))
      continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder / place)) {
      const std::string name = entry.path().filename();
      if (name.ends_with(".whl")) globs.insert(place + name.substr(0, name.find('-')) + "-*.whl");
    }
  }
  return globs;
}

std::string find_prefix(const fs::path& folder) {
  for (const char* place : {"install/", "build/install/", "_install/", "stage/", "build/stage/", "prefix/"}) {
    for (const char* part : {"lib", "lib64", "bin"}) {
      if (fs::is_directory(folder / place / part)) return place;
    }
  }
  return "";
}

// Returns the arguments of project() in the folder's CMakeLists.txt, if there is one.
std::vector<std::string> cmake_project(const fs::path& folder) {
  if (!fs::is_regular_file(folder / "CMakeLists.txt")) return {};
  const std::string text = "\n" + read_file(folder / "CMakeLists.txt");
  const size_t start = to_lower(text).find("\nproject");
  if (start == std::string::npos) return {};
  const size_t open = text.find('(', start);
  return split(text.substr(open + 1, text.find(')', open) - open - 1), " \t\r\n\"");
}

std::string prefix_package(const fs::path& folder, const std::string& prefix) {
  const std::vector<std::string> project = cmake_project(folder);
  const auto is_literal = [](const std::string& word) { return word.find('$') == std::string::npos; };
  std::string name =
      to_lower(!project.empty() && is_literal(project[0]) ? project[0] : folder.filename().string());
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '-');
  name = join(split(name, "-"), "-");

  std::string version = "0.1.0";
  for (size_t i = 1; i + 1 < project.size(); ++i) {
    if (project[i] == "VERSION" && is_literal(project[i + 1])) version = project[i + 1];
  }
  return fmt::format("  - name: {}\n    version: {}\n    files: {{{}: .}}\n",
                     yaml_quoted(name.empty() ? "mypackage" : name), yaml_quoted(version), prefix);
}

}  // namespace

StarterConfig starter_config(const fs::path& folder, const std::vector<std::string>& formats) {
  std::set<std::string> wheels = find_wheels(folder);
  const std::string prefix = find_prefix(folder);
  StarterConfig starter{.text = fmt::format("schema: 1\nformats: [{}]\n", join(formats, ", ")),
                        .found_inputs = !wheels.empty() || !prefix.empty()};
  const bool is_python_project = fs::exists(folder / "pyproject.toml") || fs::exists(folder / "setup.py");
  if (!starter.found_inputs && is_python_project) wheels = {"dist/*.whl"};
  // A built wheel can have the same name as its input, so the output must not go to dist/ as well.
  if (!wheels.empty() && wheels.begin()->starts_with("dist/")) starter.text += "output: wheelhouse\n";

  starter.text += "packages:\n";
  for (const std::string& glob : wheels) starter.text += fmt::format("  - wheel: {}\n", yaml_quoted(glob));
  if (wheels.empty()) starter.text += prefix_package(folder, prefix.empty() ? "install/" : prefix);
  starter.text += optional_keys;
  return starter;
}

}  // namespace rockpack
