// What `rockpack show` reports, as `auditwheel show` does. It follows the libraries that the wheel links to,
// to find the platform tag that the wheel would get if they were bundled.
#include <deque>

#include "core/report/report.h"
#include "core/rocm/libraries.h"
#include "core/stage/architecture.h"
#include "core/stage/inputs.h"
#include "core/stage/library_search.h"
#include "rpath/symbols.h"

namespace rockpack {

WheelAudit audit_wheel(const fs::path& wheel, const Config& config, bool checks_isa) {
  PackageGraph graph;
  StagedPackage package(graph, {.wheel = wheel});
  add_wheel(package);
  package.read_new_files(config.rules);
  Diagnostics ignored;
  const std::string architecture = architecture_of(package, ignored);
  if (architecture.empty()) return {};

  LibrarySearch search(package, std::nullopt, config.rules, config.loader);
  std::vector<NativeFile> files;
  std::deque<Requester> requesters;  // A deque, since it grows while references to its items are in use.
  const auto add = [&](const std::string& name, const Content& content, const Requester& file) {
    const auto imports = file->elf->is_dynamic() ? read_imports(content, name) : std::vector<DynamicSymbol>();
    files.push_back(native_file(name, *file->elf, imports, [](const std::string&) { return true; }));
    if (!checks_isa) files.back().x86_isa_needed = 0;
    requesters.push_back(file);
  };
  for (const FileId id : package.files()) {
    const StagedFile& file = package[id];
    if (file.elf && file.elf->is_linked() && architecture_name(*file.elf) == architecture)
      add(file.path, file.content,
          std::make_shared<LoadedFile>(LoadedFile{search.location_of(file), file.elf}));
  }

  WheelAudit audit;
  for (size_t next = 0; next < requesters.size(); ++next) {
    const Requester& requester = requesters[next];
    std::vector<std::string> names = requester->elf->needed;
    // A repair also bundles what ROCm opens by name, and comgr's LLVM often decides the tag.
    if (!search.file_at(requester->path)) {
      for (const std::string& pattern : rule_for_library(requester->path.filename(), config.rules).opens)
        if (const std::vector<fs::path> opened = search.expand(pattern, requester); !opened.empty())
          names.push_back(opened.back().filename());
    }
    for (const std::string& name : names) {
      if (is_platform_library(name) || package.libraries().contains(name) || audit.libraries.contains(name))
        continue;
      const Requester found = search.find(name, requester).found;
      audit.libraries[name] = found ? found->path : fs::path();
      if (found) add(found->path, Content::of_file(found->path), found);
    }
    for (const VersionNeed& need : requester->elf->version_needs)
      if (is_platform_library(need.library))
        audit.versions[need.library].insert(need.versions.begin(), need.versions.end());
  }
  audit.repaired = platform_needs(files, architecture);
  audit.tag = audit.libraries.empty() ? audit.repaired.tag : "linux_" + architecture;
  return audit;
}

}  // namespace rockpack
