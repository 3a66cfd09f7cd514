// Code objects and the kernels loaded from them.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "nullgpu.h"

namespace nullgpu {

struct Symbol {
  std::string name;  // A kernel is represented by its descriptor, "<kernel>.kd".
  uint64_t address;
  uint32_t size;
  bool is_kernel, is_constant;
};

struct CodeObject {
  std::vector<char> image;  // The loaded segments, which the symbols point into.
  std::map<std::string, Symbol> symbols;
  std::string metadata;  // The MessagePack note that describes the kernels.
};

struct LoadError {
  hsa_status_t status;
  std::string reason;
};

// A CPU stand-in for one of HIP's built-in copy and fill kernels, or for the verifier's kernel.
using Blit = void (*)(const void* kernel_arguments);

struct Kernel {
  std::string name;
  Blit blit;  // Null for every other kernel.
};

// Throws LoadError if `elf` is malformed or is for another target.
CodeObject load_code_object(std::string_view elf, hsa_agent_t agent);

// The byte sizes of the arguments that a kernel's source declares. Empty if they are unknown.
std::vector<uint64_t> argument_sizes(std::string_view metadata, const std::string& descriptor);

Blit find_blit(const CodeObject& code, const Symbol& kernel);
std::optional<Kernel> find_kernel(uint64_t descriptor_address);

// The stand-in that ships has these from no_twins.cc. The tests' has others.
Blit find_twin(const CodeObject& code, const Symbol& kernel);
void inspect_code(const CodeObject& code, std::string_view elf);

}  // namespace nullgpu
