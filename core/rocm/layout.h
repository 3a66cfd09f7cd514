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
    bool lists_gpus = false;    // It only lists the GPUs, and does not use HIP.
    std::string not_with;       // The SONAME of a HIP from when the library had another interface.
    std::map<std::string, std::string> environment;  // Variables that are set for the call.
    // Some builds of the library work only with these variables. If the call fails, it is tried again with
    // them, so that the error can advise them.
    std::map<std::string, std::string> remedy;

    // Whether `text` names this call, by the call's name or its library's, in any letter case. It may be a
    // glob.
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

// How a variable's list is written. For a variable that holds a single path, only the name is filled in.
RocmLayout::Variable form_of_variable(const std::string& name);

}  // namespace rockpack
