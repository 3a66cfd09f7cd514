#include "core/host/conformance_samples.h"

#include <fmt/core.h>

#include "base/digest.h"

namespace rockpack {
namespace {

constexpr const char* sample_name = "sample";

Entry text_entry(Area area, std::string path, std::string text) {
  Entry entry{.area = area, .path = std::move(path), .executable = text.starts_with("#!")};
  entry.content = Content::of_bytes(std::move(text));
  return entry;
}

// Of an odd size, and hard to compress.
std::string noise() {
  std::string bytes(1, '\0');
  for (int i = 0; i < 10'000; ++i) bytes += sha256(std::to_string(i));
  return bytes;
}

Payload common_payload(const std::string& version, Area area, const std::string& folder) {
  Payload payload{
      .package = {.name = sample_name, .version = version, .summary = "A sample", .license = "MIT"}};
  payload.entries = {text_entry(area, folder + "/empty", ""),
                     text_entry(area, folder + "/with space, comma and \u00e9.txt", "text\r\n"),
                     text_entry(area, folder + "/" + std::string(120, 'n'), "a long name\n"),
                     text_entry(area, folder + "/noise.bin", noise()),
                     text_entry(Area::bundled, "share/library/kernels.dat", "data of a bundled library\n")};
  return payload;
}

}  // namespace

Payload sample_prefix(const std::string& version) {
  Payload payload = common_payload(version, Area::prefix, "share/sample");
  payload.tree_name = sample_name;
  payload.entries.push_back(text_entry(Area::prefix, "bin/sample", "#!/bin/sh\necho sample\n"));
  payload.entries.push_back({.area = Area::prefix,
                             .path = "share/sample/link.bin",
                             .link_target = "noise.bin",
                             .resolves_to = Provider{.kind = Provider::Kind::payload, .entry = 3}});
  return payload;
}

Payload sample_wheel(const std::string& version) {
  Payload payload = common_payload(version, Area::site_packages, sample_name);
  payload.wheel = parse_wheel_name(fmt::format("{}-{}-py3-none-any.whl", sample_name, version));
  const std::string metadata =
      fmt::format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", sample_name, version);
  payload.entries.push_back(text_entry(Area::site_packages, "sample/__init__.py", "value = 7\n"));
  payload.entries.push_back(text_entry(Area::scripts, "sample", "#!/bin/sh\necho sample\n"));
  payload.entries.push_back(text_entry(Area::dist_info, "METADATA", metadata));
  payload.entries.push_back(
      text_entry(Area::dist_info, "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"));
  return payload;
}

}  // namespace rockpack
