#include "core/verify/stand_in.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "rpath/symbols.h"
#include "runtime/stand_in/machine.h"

namespace rockpack {
namespace {

// These variables are meant for the machine's real GPUs, so they are unset over the stand-in.
const std::vector<std::string> about_real_gpus = {"*_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                                                  "HSA_OVERRIDE_GFX_VERSION*", "HSA_ENABLE_DXG_DETECTION",
                                                  "HSA_XNACK"};

// Why the HSA runtime may be unable to start on this machine, or "". It reads the machine's own CPUs from
// /sys. It also reserves 4 GB of address space for each GPU, and ends the process if it cannot.
std::string what_the_runtime_lacks() {
  if (!fs::exists("/sys/devices/system/cpu")) return "the HSA runtime needs /sys, which shows no CPUs here";
  constexpr rlim_t enough = rlim_t{64} << 30;
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < enough)
    return fmt::format("a process has only {} of address space here; raise `ulimit -v`",
                       format_size(limit.rlim_cur));
  char mode = 0;
  std::ifstream("/proc/sys/vm/overcommit_memory") >> mode;
  return mode == '2' ? "this machine counts address space as memory, since vm.overcommit_memory is 2" : "";
}

}  // namespace

std::string stand_in_target(const std::string& target, const Rules& rules) {
  const std::string processor = processor_of(target);
  std::string id = processor;
  for (const auto& [feature, usual] : {std::pair<std::string, char>("sramecc", '+'), {"xnack", '-'}}) {
    const auto has_it = [&, &name = feature](const GpuRule& gpu) {
      return gpu.name == processor && std::ranges::count(gpu.features, name) > 0;
    };
    const size_t stated = target.find(feature);
    if (std::ranges::any_of(rules.gpus, has_it))
      id += ":" + feature + (stated == std::string::npos ? usual : target.at(stated + feature.size()));
  }
  return id;
}

fs::path stand_in_path() { return own_libexec() / "librockpack-stand-in.so"; }

Variables start_stand_in(const std::vector<std::string>& targets, const fs::path& folder, const Rules& rules,
                         const Variables& environment) {
  if (!fs::exists(stand_in_path()))
    throw Error(
        fmt::format("the stand-in GPU is not at {}; install rockpack whole", stand_in_path().string()));
  if (targets.size() > stand_in::most_gpus)
    throw Error(fmt::format("the stand-in has at most {} GPUs", stand_in::most_gpus), ExitCode::usage);
  require_no_colon(folder);
  write_stand_in_tree(targets, folder, rules);
  const fs::path library = fs::absolute(folder) / stand_in_path().filename();
  fs::create_symlink(stand_in_path(), library);

  // RCCL would otherwise listen on the network, and look for InfiniBand and the machine's plugins.
  Variables variables = {{"NCCL_SOCKET_IFNAME", "lo"}, {"NCCL_IB_DISABLE", "1"}, {"NCCL_NET_PLUGIN", "none"}};
  for (const char* name :
       {"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HSA_OVERRIDE_GFX_VERSION"})
    variables[name] = "";
  for (const auto& [name, value] : environment)
    if (matches_any_glob(about_real_gpus, name)) variables[name] = "";
  const bool is_strict = std::ranges::any_of(
      targets, [](const std::string& each) { return processor_of(each).ends_with("-strict"); });
  variables["HSA_DISABLE_GFX12_STRICT"] = is_strict ? "0" : "";
  // Appends to a list in a variable. If rockpack itself runs over a stand-in, that one is dropped from the
  // list.
  const auto add_last = [&](const char* list, const std::string& item) {
    std::vector<std::string> items = split(environment.contains(list) ? environment.at(list) : "", ":");
    std::erase_if(items, [](const fs::path& each) { return each.filename() == stand_in_path().filename(); });
    items.push_back(item);
    variables[list] = join(items, ":");
  };
  // The sanitizer's runtime would insist on coming before every preloaded library.
  add_last("ASAN_OPTIONS", "verify_asan_link_order=0");
  // LD_PRELOAD cannot hold a path with a space, so the loader then finds it by name.
  const bool has_space = library.native().find(' ') != std::string::npos;
  add_last("LD_PRELOAD", has_space ? library.filename() : library);
  if (has_space) add_last("LD_LIBRARY_PATH", library.parent_path());
  return variables;
}

Variables start_stand_in(const std::vector<std::string>& targets, Workspace& workspace) {
  return start_stand_in(targets, workspace.scratch_path("stand-in"), workspace.rules(),
                        workspace.clean_environment());
}

StandInLog::StandInLog(const fs::path& file) : file_(fs::absolute(file)) { write_file(file_, ""); }

void StandInLog::add_to(Variables& variables) const { variables[stand_in::log_variable] = file_; }

std::vector<std::string> StandInLog::lines_after(const std::string& start) const {
  std::vector<std::string> found;
  std::ifstream lines(file_);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with(start)) add_once(found, line.substr(start.size()));
  return found;
}

std::map<std::string, size_t> StandInLog::kernels() const {
  std::map<std::string, size_t> mangled;
  std::ifstream lines(file_);
  for (std::string line; std::getline(lines, line);)
    if (line.starts_with("dispatch ")) ++mangled[split(line, " ").at(1)];
  std::map<std::string, size_t> counts;
  for (const auto& [name, count] : mangled) counts[demangle(name)] += count;
  return counts;
}

std::string StandInLog::excuse(const std::vector<std::string>& harmless_lacks) const {
  std::vector<std::string> lacking = lacks();
  std::erase_if(lacking,
                [&](const std::string& each) { return std::ranges::count(harmless_lacks, each) > 0; });
  return lacking.empty() ? what_the_runtime_lacks() : "the stand-in GPU lacks " + join(lacking, "; ");
}

}  // namespace rockpack
