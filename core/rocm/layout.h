// How ROCm is put together. data/layout.yaml has the values, and says what each means.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/version.h"

namespace rockpack {

struct RocmLayout {
  using Texts = std::vector<std::string>;

  struct Hip {
    std::string library;
    std::string component;
    Texts majors;
    std::string symbol_version;
    std::string version_header;
  };

  struct Runtime {
    std::string library;
    std::string name;
    std::string title;
  };

  struct DeviceCodeKind {
    std::string feature;
    int from_version = 0;
    bool generic = false;
    bool compressed = false;
    MajorMinor since;
    std::string what;
    std::string avoid;
  };

  struct Tree {
    Texts roots;
    Texts library_folders;
    Texts markers;
    Texts license_folders;
    std::map<std::string, Texts> projects;
  };

  struct Files {
    Texts bundles;
    Texts per_gpu;
    std::string folder_prefix;
    Texts folder_groups;
    Texts tuning;
    Texts sources;
  };

  Hip hip;
  std::vector<Runtime> runtimes;
  std::vector<DeviceCodeKind> device_code;
  Tree tree;
  Files files;
};

const RocmLayout& rocm_layout();

}  // namespace rockpack
