// The three formats by which the libraries of a host package (the package without device code, under
// --split-gpus) find their code in its device packages: a reference, a code file and a device list. The
// loader in runtime/device reads them on the user's machine. Each build has a name of 16 hex digits, by which
// the loader refuses code from another build.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "formats/offload_bundle.h"

namespace rockpack {

constexpr size_t build_name_length = 16;

// What a library holds in place of a bundle that was moved out. Bundles are numbered in one sequence across
// all the libraries of a host package.
struct BundleReference {
  std::string build;
  uint64_t number = 0;
};

std::string to_bytes(const BundleReference& reference);
std::optional<BundleReference> read_bundle_reference(const Content& content);

// The file in a device package that holds its share of those bundles. It maps a bundle's number to a bundle
// with only this package's code.
struct CodeFile {
  std::string build;
  uint64_t bundle_count = 0;
  std::map<uint64_t, Bundle> bundles;
  std::set<uint64_t> library_starts;  // For writing: the number of each library's first bundle.
};

bool is_code_file(const Content& content);
Content to_content(const CodeFile& file);
// Reads only tables. Throws, naming `path`, if it is truncated or inconsistent.
CodeFile read_code_file(const Content& content, const std::string& path);

// One device package in the device list. Both paths are relative to the list's folder.
struct ListedPackage {
  std::string code_file;
  // One of the package's other files, which the loader looks for to tell that they were installed in the
  // right place. Empty if it has none.
  std::string data_file;
};

struct ListedDevice {
  std::string gpu;
  std::string advice;                   // How to install its package.
  std::string repair;                   // How to install it again, together with the host package.
  std::vector<ListedPackage> packages;  // The GPU's own package, and then those that it requires.
};

// The list that tells the loader which device packages exist. `host` is the host package's name.
std::string make_device_list(const std::string& host, const std::vector<ListedDevice>& devices);

}  // namespace rockpack
