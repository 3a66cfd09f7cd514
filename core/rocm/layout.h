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
    std::string kpack_reader;
    MajorMinor kpack_falls_back_since;
    Texts compiler_programs;
  };

  struct Compiler {
    std::string library;
    std::string function;
    std::string variable;
    Texts resource_folders;
    Texts own_headers;
  };

  struct Torch {
    Texts packages;
    Texts libraries;
    Texts stable_symbols;
  };

  struct Variable {
    std::string name;
    std::string read_by;
    std::string separator;
    std::string prefix;
  };

  struct Tensile {
    Texts libraries;
    std::string stem;
    Texts indexes;
    std::string variable;
    std::string lazy_index;
    std::string operations_index;
    std::map<std::string, std::string> always_opened;
  };

  struct Call {
    std::string name;
    std::string library;
    bool needs_headers = false;
    bool needs_driver = false;  // It reads amdgpu's files, which an emulator and WSL may lack.
    bool lists_gpus = false;    // It does only that, and without HIP.
    std::string not_with;       // The SONAME of a HIP in whose days the library had another interface.
    std::map<std::string, std::string> environment;  // What a machine would set.
    // Some builds of the library work only with these. They are tried when the call fails, for the advice.
    std::map<std::string, std::string> remedy;

    // By its own name or its library's, in any letter case, or by a glob of either.
    bool is_named_by(const std::string& text) const;
  };

  struct GpuLibraries {
    Texts except;
    Texts others;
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
    Texts header_folders;
    Texts also_in_lib;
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
  Compiler compiler;
  Torch torch;
  std::vector<Variable> variables;
  Tensile tensile;
  std::vector<Call> calls;
  GpuLibraries gpu_libraries;
  Texts common_gpus;
  Texts partial_kernels;
  Texts rocm_optional_kernels;
  Texts cmake_modules;
  std::vector<Runtime> runtimes;
  std::vector<DeviceCodeKind> device_code;
  Tree tree;
  Files files;
};

const RocmLayout& rocm_layout();

// For a variable that holds one path, all but the name is empty.
RocmLayout::Variable form_of_variable(const std::string& name);

}  // namespace rockpack
