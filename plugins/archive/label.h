// The text file in which an archive says what it is. It has the form of a wheel's METADATA.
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

  // Each package has its own, so that no archive replaces another's.
  std::string install_path() const { return std::string(label_folder) + name + ".txt"; }
  std::string archive_path(const std::string& path) const {
    return folder.empty() ? path : folder + "/" + path;
  }
};

std::string to_text(const Label& label);
// `origin` names the archive in errors.
Label parse_label(const std::string& text, const std::string& origin);

// All of a package but its files. Its `state` is the label's text.
sdk::Package describe(const Label& label);

}  // namespace rockpack::archives
