#include "core/stage/why.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.h"
#include "core/rocm/libraries.h"

namespace rockpack {
namespace {

bool fits(const std::string& name, const std::string& path) {
  const std::string file = fs::path(path).filename();
  const std::string wanted = unhashed_name(name);
  return matches_glob(name, path) ||
         matches_any_glob({name, wanted, wanted + ".*", "lib" + wanted + ".so*", "lib*_" + wanted + ".so*"},
                          file);
}

// Finds the staged files that a path in an archive stands for. A format puts its own folders before a file's
// path or takes some away, and may add a hash to its name. So the best matches are the files that share the
// most trailing parts with the path.
std::vector<FileId> files_at_archive_path(const PackageGraph& graph, PackageId package,
                                          const std::string& path) {
  std::vector<std::string> wanted = split(path, "/");
  if (wanted.size() < 2) return {};
  std::vector<FileId> best;
  ptrdiff_t most = 1;
  for (const FileId id : graph[package].files) {
    const std::vector<std::string> parts = split(graph[id].path, "/");
    if (parts.back() != wanted.back() && parts.back() != unhashed_name(wanted.back())) continue;
    const ptrdiff_t shared =
        std::mismatch(parts.rbegin() + 1, parts.rend(), wanted.rbegin() + 1, wanted.rend()).first -
        parts.rbegin();
    // One of the two paths has to end with the whole of the other. A command or a stub is exempt, since a
    // wheel puts those into folders of their own.
    const bool is_whole = shared == std::min(std::ssize(parts), std::ssize(wanted)) ||
                          matches_any_glob({"*.data/scripts/*", "*/by-name/*"}, path);
    if (!is_whole || shared < most) continue;
    if (std::exchange(most, shared) < shared) best.clear();
    best.push_back(id);
  }
  return best;
}

std::vector<ChainStep> steps_to(const PackageGraph& graph, FileId last) {
  std::vector<ChainStep> steps;
  for (std::optional<FileId> id = last; id; id = graph[*id].reason.parent)
    steps.push_back({graph[*id].path, graph[*id].reason.kind, graph[*id].source});
  std::ranges::reverse(steps);
  return steps;
}

// Empty if the package has the library itself.
std::string provider_of(const LibraryUse& use, const PackageGraph& graph, PackageId package) {
  switch (use.provider.kind) {
    case Provider::Kind::build: {
      const PackageId owner = graph[use.provider.file].package;
      return owner == package ? "" : "it comes from " + graph[owner].config.name;
    }
    case Provider::Kind::platform:
      return "every system has it";
    case Provider::Kind::external: {
      const std::vector<External>& externals = graph[package].externals;
      const auto external = std::ranges::find(externals, use.name, &External::name);
      return external == externals.end() ? "left to the user" : "left to the user: " + external->reason;
    }
    default:
      return "it comes from " + use.provider.package;
  }
}

std::string describe_own(const StagedFile& library) {
  if (library.reason.kind == Reason::Kind::environment) return "it sets variables for it";
  if (library.reason.kind == Reason::Kind::input) return "the package has it as " + library.path;
  return library.source.empty() ? "a stub gives it that name" : "bundled from " + library.source.string();
}

}  // namespace

std::vector<Chain> explain(const PackageGraph& graph, PackageId package, const std::string& name) {
  std::vector<Chain> chains;
  std::set<std::string> explained;
  for (const FileId id : graph[package].files) {
    if (fits(name, graph[id].path)) chains.push_back({steps_to(graph, id)});
    for (const LibraryUse& use : graph[id].uses) {
      const std::string provider = provider_of(use, graph, package);
      if (provider.empty() || !fits(name, use.name) || !explained.insert(use.name).second) continue;
      Chain& chain = chains.emplace_back(Chain{steps_to(graph, id), provider});
      chain.steps.push_back(
          {use.name, use.opened_by_name ? Reason::Kind::opened_by_name : Reason::Kind::needed});
    }
  }
  if (chains.empty())
    for (const FileId id : files_at_archive_path(graph, package, name))
      chains.push_back({steps_to(graph, id)});
  return chains;
}

void report_decisions(const PackageGraph& graph, PackageId package, Reporter& reporter) {
  const std::string& name = graph[package].config.name;
  for (const FileId id : graph[package].files) {
    const StagedFile& file = graph[id];
    if (file.reason.kind == Reason::Kind::data)
      reporter.detail(
          fmt::format("{}: {} is taken as data of {}", name, file.path, graph[*file.reason.parent].path));
    for (const LibraryUse& use : file.uses) {
      const std::string provider = provider_of(use, graph, package);
      reporter.detail(fmt::format("{}: {} {} {}: {}", name, file.path, use.opened_by_name ? "opens" : "needs",
                                  use.name,
                                  provider.empty() ? describe_own(graph[use.provider.file]) : provider));
    }
  }
}

}  // namespace rockpack
