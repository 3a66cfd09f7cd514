#include "runtime/probe/comgr.h"

#include <array>
#include <cstdint>
#include <cstring>

#include "runtime/probe/kernels.h"
#include "runtime/probe/library.h"

namespace rockpack::probe {
namespace {

// These values are from amd_comgr.h.
using Handle = uint64_t;
constexpr int source_data = 1;
constexpr int log_data = 5;
constexpr int executable_data = 8;
constexpr int opencl_language = 1;
// The three actions: source to bitcode, bitcode to an object, and that to a code object. comgr 3 renumbered
// them.
constexpr std::array actions_before_3 = {2, 6, 9};
constexpr std::array actions_from_3 = {2, 4, 7};

Library loaded_comgr() {
  for (const std::string& file : mapped_files())
    if (file.substr(file.rfind('/')).starts_with("/libamd_comgr")) return Library(file);
  throw std::runtime_error("HIP has not loaded comgr");
}

std::string first_bytes(const Library& comgr, Handle set, int kind) {
  Handle data = 0;
  size_t size = 0;
  if (comgr.call("amd_comgr_action_data_get_data", set, kind, size_t{0}, &data) != 0) return "";
  comgr.require("amd_comgr_get_data", data, &size, nullptr);
  std::string bytes(size, '\0');
  comgr.require("amd_comgr_get_data", data, &size, bytes.data());
  return bytes;
}

}  // namespace

std::string build_amd_kernel(const std::string& target) {
  const Library comgr = loaded_comgr();
  size_t major = 0;
  size_t minor = 0;
  comgr.call<void>("amd_comgr_get_version", &major, &minor);

  Handle source = 0;
  comgr.require("amd_comgr_create_data", source_data, &source);
  comgr.require("amd_comgr_set_data", source, std::strlen(amd_kernel_source), amd_kernel_source);
  comgr.require("amd_comgr_set_data_name", source, "probe.cl");
  Handle input = comgr.get<Handle>("amd_comgr_create_data_set");
  comgr.require("amd_comgr_data_set_add", input, source);

  const Handle settings = comgr.get<Handle>("amd_comgr_create_action_info");
  comgr.require("amd_comgr_action_info_set_isa_name", settings, ("amdgcn-amd-amdhsa--" + target).c_str());
  comgr.require("amd_comgr_action_info_set_language", settings, opencl_language);
  comgr.require("amd_comgr_action_info_set_logging", settings, true);
  const std::array actions = major < 3 ? actions_before_3 : actions_from_3;
  for (const int action : actions) {
    // The last action's options go to the linker.
    std::array options = {"-O2", "-nogpulib"};
    comgr.require("amd_comgr_action_info_set_option_list", settings, options.data(),
                  action == actions.back() ? size_t{0} : options.size());
    const Handle output = comgr.get<Handle>("amd_comgr_create_data_set");
    if (comgr.call("amd_comgr_do_action", action, settings, input, output) != 0)
      throw std::runtime_error("comgr cannot build a kernel for " + target + "\n" +
                               first_bytes(comgr, output, log_data));
    input = output;
  }
  return first_bytes(comgr, input, executable_data);
}

}  // namespace rockpack::probe
