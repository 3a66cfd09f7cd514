// A Python distribution or a conda package on this machine, read from its installer's own records.
#pragma once

#include <optional>

#include "core/model/format_info.h"
#include "core/model/graph.h"

namespace rockpack {

struct InstalledPackage {
  struct Contents {
    std::vector<std::string> files;  // Relative to the root, and sorted.
    // All of them, with their markers, those of extras included.
    std::vector<Requirement> requirements;
    std::shared_ptr<const Origin> origin;  // For a conda package.
  };

  Dependency identity;
  fs::path root;       // Its site-packages or conda prefix.
  fs::path metadata;   // Its .dist-info, .egg-info or file in conda-meta.
  fs::path file_list;  // The record that names its files. It may not exist.

  bool is_conda() const { return identity.kind == Dependency::Kind::conda_package; }
};

// These list a folder without opening the packages' records.
std::vector<InstalledPackage> list_distributions(const fs::path& site_packages);
std::vector<InstalledPackage> list_conda_packages(const fs::path& prefix);

InstalledPackage::Contents read_distribution(const InstalledPackage& package);
InstalledPackage::Contents read_conda_package(const InstalledPackage& package);

bool is_conda_prefix(const fs::path& folder);
void make_conda_prefix(const fs::path& folder);
// The prefix that a file lies in.
std::optional<fs::path> conda_prefix_of(const fs::path& file);

}  // namespace rockpack
