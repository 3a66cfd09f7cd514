// The label is a text file in each archive of the `archive` format. A tar has no metadata of its own, so the
// label states the package's name, version, platform and requirements. It has the syntax of a wheel's
// METADATA.
#pragma once

#include <rockpack/host.hpp>

namespace rockpack::archives {

constexpr std::string_view label_folder = "share/rockpack/archives/";

struct Label {
  std::string name;
  std::string version;
  std::string variant;       // Tells builds of one version apart in their file names: by Python, or by GPU.
  std::string architecture;  // Empty with no native code.
  std::string glibc;
  std::string python;
  std::string site_packages;
  std::string folder;  // The top folder, if there is one.
  bool is_gzip = false;
  sdk::Strings requirements;

  // The label is named after its package, so that archives which are unpacked into one folder do not
  // overwrite each other's.
  std::string install_path() const { return std::string(label_folder) + name + ".txt"; }
  std::string archive_path(const std::string& path) const {
    return folder.empty() ? path : folder + "/" + path;
  }
};

std::string to_text(const Label& label);
// `origin` names the archive in errors.
Label parse_label(const std::string& text, const std::string& origin);

// Describes the package, without its files. The result's `state` is the label's text.
sdk::Package describe(const Label& label);

}  // namespace rockpack::archives
