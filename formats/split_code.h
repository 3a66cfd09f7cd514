// The three formats by which a host package's libraries find their code in its device packages.
// runtime/device reads them on the user's machine. A build is named by 16 hex digits.
#pragma once

#include <map>
#include <optional>

#include "formats/offload_bundle.h"

namespace rockpack {

constexpr size_t build_name_length = 16;

// It takes the place of a bundle in a library. The bundles of a host are numbered across its libraries.
struct BundleReference {
  std::string build;
  uint64_t number = 0;
};

std::string to_bytes(const BundleReference& reference);
std::optional<BundleReference> read_bundle_reference(const Content& content);

// What one device package has of each of those bundles, as a bundle of its own.
struct CodeFile {
  std::string build;
  uint64_t bundle_count = 0;
  std::map<uint64_t, Bundle> bundles;
};

bool is_code_file(const Content& content);
Content to_content(const CodeFile& file);
// Reads only tables. Throws, naming `path`, if it is truncated or inconsistent.
CodeFile read_code_file(const Content& content, const std::string& path);

// Its paths begin at the list's folder.
struct ListedPackage {
  std::string code_file;
  std::string data_file;  // One of its other files, by which the loader tells that they are there; or "".
};

struct ListedDevice {
  std::string gpu;
  std::string advice;                   // How to install its package.
  std::string repair;                   // How to install it again, together with the host.
  std::vector<ListedPackage> packages;  // Its own comes first.
};

std::string make_device_list(const std::string& host, const std::vector<ListedDevice>& devices);

}  // namespace rockpack
