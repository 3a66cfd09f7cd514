#include "core/host/conformance_samples.h"

#include <fmt/core.h>

#include "base/digest.h"

namespace rockpack {
namespace {

constexpr const char* sample_name = "sample";

FileId add_text(PackageGraph& graph, Area area, std::string path, std::string text) {
  StagedFile file{.area = area, .path = std::move(path), .executable = text.starts_with("#!")};
  file.content = Content::of_bytes(std::move(text));
  return graph.add_file(sample_package, std::move(file));
}

// Of an odd size, and hard to compress.
std::string noise() {
  std::string bytes(1, '\0');
  for (int i = 0; i < 10'000; ++i) bytes += sha256(std::to_string(i));
  return bytes;
}

// Returns the large file.
FileId add_common_files(PackageGraph& graph, const std::string& version, Area area,
                        const std::string& folder) {
  graph.add_package(
      {.config = {.name = sample_name, .version = version, .summary = "A sample", .license = "MIT"}});
  add_text(graph, area, folder + "/empty", "");
  add_text(graph, area, folder + "/with space, comma and \u00e9.txt", "text\r\n");
  add_text(graph, area, folder + "/" + std::string(120, 'n'), "a long name\n");
  const FileId large = add_text(graph, area, folder + "/noise.bin", noise());
  add_text(graph, Area::bundled, "share/library/kernels.dat", "data of a bundled library\n");
  return large;
}

}  // namespace

PackageGraph sample_prefix(const std::string& version) {
  PackageGraph graph;
  const FileId large = add_common_files(graph, version, Area::prefix, "share/sample");
  graph[sample_package].tree_name = sample_name;
  add_text(graph, Area::prefix, "bin/sample", "#!/bin/sh\necho sample\n");
  graph.add_file(sample_package, {.area = Area::prefix,
                                  .path = "share/sample/link.bin",
                                  .link_target = "noise.bin",
                                  .resolves_to = large});
  return graph;
}

PackageGraph sample_wheel(const std::string& version) {
  PackageGraph graph;
  add_common_files(graph, version, Area::site_packages, sample_name);
  graph[sample_package].wheel.emplace(
      parse_wheel_name(fmt::format("{}-{}-py3-none-any.whl", sample_name, version)));
  add_text(graph, Area::site_packages, "sample/__init__.py", "value = 7\n");
  add_text(graph, Area::scripts, "sample", "#!/bin/sh\necho sample\n");
  add_text(graph, Area::dist_info, "METADATA",
           fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", sample_name, version));
  add_text(graph, Area::dist_info, "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
  return graph;
}

}  // namespace rockpack
