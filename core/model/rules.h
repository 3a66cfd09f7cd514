// What rockpack knows about ROCm: its GPUs, libraries, components and symbols. The built-in YAML in
// core/rocm/data and a config's `rules:` have the same shape and share a parser.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/settings.h"

namespace rockpack {

// What the driver reports about a GPU product. Libraries choose their files by these values. Each is 0 if the
// rule does not give it.
struct GpuDevice {
  uint32_t pci_id = 0;
  uint32_t compute_units = 0;
  uint32_t xccs = 0;
  uint32_t lds_kb = 0;
  uint32_t engines = 0;
  uint32_t firmware = 0;
  uint32_t sdma_firmware = 0;
  uint32_t memory_gb = 0;
};

struct GpuRule {
  std::string name;                   // gfx90a, gfx11-generic
  uint32_t machine = 0;               // Its number in a code object's e_flags; 0 if it is not known.
  std::vector<std::string> aliases;   // Product names.
  std::vector<std::string> features;  // xnack, sramecc
  std::vector<std::string> covers;    // For a generic target: the GPUs that run its code.
  GpuDevice device;
};

struct FamilyRule {
  std::string name;
  std::vector<std::string> members;  // GPUs or other families.
};

// Every rule whose `match` fits a library's name applies to it. All lists hold globs.
struct LibraryRule {
  std::string match;
  bool rocm = true;                   // It is part of ROCm, so it keeps its name and --runtime applies to it.
  std::vector<std::string> opens;     // Libraries that it opens by name and cannot work without.
  std::vector<std::string> may_open;  // Libraries that it opens by name if they are there.
  std::vector<std::string> data;      // Files and folders, relative to the library's folder.
  std::vector<std::string> required_data;  // Data that it does not work without. Each is in `data` too.
  std::vector<std::string> headers;     // Folders of include/ that it compiles kernels against at run time.
  VariableSettings environment;         // The paths are relative to the library's folder.
  std::vector<std::string> lacks_gpus;  // Targets that AMD leaves out on purpose.
  std::vector<std::string> only_gpus;   // If set, every other target is left out on purpose.
  bool partial = false;                 // Its bundles of Composable Kernel may lack a GPU.
};

// A part of a ROCm tree. Paths are globs relative to the tree, where `{lib}` is its library folder.
struct ComponentRule {
  std::string name;
  std::vector<std::string> libraries;  // Globs of names in the library folder.
  std::vector<std::string> files;
  std::vector<std::string> devel;  // What `<name>-devel` takes, besides the libraries' names for the linker.
};

// Which HIP releases have a symbol, so that the message about a missing one can explain it.
struct SymbolRule {
  std::string match;
  std::string since;  // The HIP release that brought it.
  std::string until;  // The HIP release that removed it.
  std::string note;
};

struct Rules {
  std::vector<GpuRule> gpus;
  std::vector<FamilyRule> families;
  std::vector<LibraryRule> libraries;
  std::vector<ComponentRule> components;
  std::vector<SymbolRule> symbols;
  // Drivers and the like. They are left to the user's machine, as the platform's own libraries are.
  std::vector<std::string> host_libraries;
};

}  // namespace rockpack
