// The HSA loader API. An executable holds one code object, which is how HIP uses it.
#include <mutex>

#include "loader.h"

using namespace nullgpu;

namespace {

struct KernelDescriptor {
  uint32_t group_segment_size, private_segment_size, kernarg_size;
  uint8_t unused[44];
  uint16_t properties;
};
constexpr uint16_t uses_dynamic_stack = 1 << 11;

struct Registry {
  std::mutex mutex;
  std::map<uint64_t, Kernel> kernels;  // By descriptor address.
};
Registry& registry() { return global<Registry>(); }

}  // namespace

std::optional<Kernel> nullgpu::find_kernel(uint64_t descriptor_address) {
  std::lock_guard lock(registry().mutex);
  const auto found = registry().kernels.find(descriptor_address);
  return found == registry().kernels.end() ? std::nullopt : std::optional(found->second);
}

extern "C" hsa_status_t hsa_code_object_reader_create_from_memory(const void* elf, size_t size,
                                                                  hsa_code_object_reader_t* reader) {
  return reply(reader, address_of(new std::string_view(static_cast<const char*>(elf), size)));
}

extern "C" hsa_status_t hsa_code_object_reader_destroy(hsa_code_object_reader_t reader) {
  delete &object<std::string_view>(reader);
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_executable_create_alt(uint32_t, uint32_t, const char*,
                                                  hsa_executable_t* executable) {
  return reply(executable, address_of(new CodeObject));
}

extern "C" hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t agent,
                                                              hsa_code_object_reader_t reader, const char*,
                                                              void*) try {
  auto& code = object<CodeObject>(executable);
  if (!code.image.empty()) {
    report_lack("executables with several code objects");
    return HSA_STATUS_ERROR;
  }
  code = load_code_object(object<std::string_view>(reader), agent);
  inspect_code(code, object<std::string_view>(reader));
  std::lock_guard lock(registry().mutex);
  const size_t before = registry().kernels.size();
  for (const auto& [name, symbol] : code.symbols)
    if (symbol.is_kernel)
      registry().kernels[symbol.address] = {name.substr(0, name.rfind(".kd")), find_blit(code, symbol)};
  log_event("load kernels=" + std::to_string(registry().kernels.size() - before));
  return HSA_STATUS_SUCCESS;
} catch (const LoadError& error) {
  log_event("reject " + error.reason);
  return error.status;
}

extern "C" hsa_status_t hsa_executable_freeze(hsa_executable_t, const char*) { return HSA_STATUS_SUCCESS; }

extern "C" hsa_status_t hsa_executable_destroy(hsa_executable_t executable) {
  auto& code = object<CodeObject>(executable);
  std::lock_guard lock(registry().mutex);
  for (const auto& [name, symbol] : code.symbols) registry().kernels.erase(symbol.address);
  delete &code;
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char* name,
                                                          const hsa_agent_t*, hsa_executable_symbol_t* out) {
  const auto& symbols = object<CodeObject>(executable).symbols;
  const auto found = symbols.find(name);
  if (found == symbols.end()) return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
  return reply(out, address_of(&found->second));
}

extern "C" hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t executable,
                                                       hsa_status_t (*visit)(hsa_executable_t,
                                                                             hsa_executable_symbol_t, void*),
                                                       void* data) {
  for (const auto& [name, symbol] : object<CodeObject>(executable).symbols)
    if (hsa_status_t status = visit(executable, {address_of(&symbol)}, data)) return status;
  return HSA_STATUS_SUCCESS;
}

extern "C" hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t handle, uint32_t attribute,
                                                       void* out) {
  const auto& symbol = object<const Symbol>(handle);
  KernelDescriptor descriptor{};
  if (symbol.is_kernel) std::memcpy(&descriptor, reinterpret_cast<void*>(symbol.address), sizeof descriptor);
  switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
      return reply(out, symbol.is_kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
      return reply(out, symbol.address);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
      return reply(out, symbol.size);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST:
      return reply(out, symbol.is_constant && !symbol.is_kernel);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE:
      return reply(out, descriptor.group_segment_size);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE:
      return reply(out, descriptor.private_segment_size);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE:
      return reply(out, descriptor.kernarg_size);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
      return reply<bool>(out, descriptor.properties & uses_dynamic_stack);
    default:
      return lacks_attribute("symbol", attribute);
  }
}
