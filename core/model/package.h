// A package as its user gets it, whether it is still a plan or was installed from an archive.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/payload.h"

namespace rockpack {

struct PackageFile {
  std::string archive_path;
  std::string install_path;  // Relative to the environment's prefix.
  Content content;
  bool executable = false;
  std::string link_target;  // For a symlink.
  std::shared_ptr<const ElfInfo> elf;
  std::shared_ptr<const DeviceCode> device_code;

  // The rest is for plans only.
  std::optional<size_t> entry;  // In the payload; none for a file that the format made.
  std::vector<Link> links;      // What its RPATH has to reach.
  std::string new_soname;       // If the format renames it. Files that need it follow.
};

struct Package {
  std::string format;
  std::string name;
  std::string version;                    // In the format's spelling.
  std::string platform;                   // manylinux_2_28_x86_64, linux-64
  std::string glibc;                      // The oldest that it claims to run on; empty if it makes no claim.
  std::string python;                     // "3.11", ">=3.11", "any", or empty if it needs none.
  std::vector<std::string> requirements;  // In the format's spelling.
  std::vector<std::string> required_names;  // Their names alone, without those of extras.
  // Relative to the prefix. Where any Python will do, the version in it is only an example.
  std::string site_packages;
  std::vector<PackageFile> files;
};

struct Plan : Package {
  std::string file;          // Relative to the dist.
  std::string channel_file;  // Relative to a channel.
  std::string pin;           // The requirement by which a sibling asks for exactly this build.
  std::string format_state;  // The plugin's own notes, handed back to it to write.
};

}  // namespace rockpack
