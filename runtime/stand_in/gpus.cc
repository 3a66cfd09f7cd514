// Reads the description of the stand-in GPUs, which rockpack has written into the folder that this library is
// preloaded from.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

struct Machine {
  Machine();

  std::string root;
  std::vector<Gpu> gpus;
  std::vector<std::pair<struct stat, Node>> nodes;  // The device nodes, which are really empty files.
};

// Null until the description is first needed, so a process that never uses the driver's paths does not read
// it.
std::atomic<const Machine*> known_machine;

Machine::Machine() {
  Dl_info library{};
  dladdr(&known_machine, &library);
  const std::string path = library.dli_fname;
  char* folder = realpath(path.substr(0, path.rfind('/')).c_str(), nullptr);
  root = folder != nullptr ? folder : path;
  std::free(folder);

  FILE* list = std::fopen((root + "/" + gpu_list_name).c_str(), "re");
  if (list == nullptr) stop("its files, which `rockpack run` writes, in " + root);
  std::array<char, 256> line{};
  while (std::fgets(line.data(), line.size(), list) != nullptr) {
    char* rest = std::ranges::find(line, ' ');
    Gpu gpu{.target = {line.data(), rest}, .index = static_cast<u32>(gpus.size())};
    for (u32* number : {&gpu.version, &gpu.pci_id, &gpu.compute_units, &gpu.memory_gb})
      *number = std::strtoul(rest, &rest, 10);
    gpus.push_back(gpu);
  }
  std::fclose(list);

  const auto add_node = [&](const std::string& name, const Gpu* gpu) {
    struct stat status{};
    if (stat((root + name).c_str(), &status) == 0) nodes.emplace_back(status, Node{gpu});
  };
  add_node("/dev/kfd", nullptr);
  for (const Gpu& gpu : gpus)
    add_node("/dev/dri/renderD" + std::to_string(first_render_minor + gpu.index), &gpu);
  known_machine = this;
}

}  // namespace

// This hides the machine's real GPUs too, and the NPUs and the WSL device that the runtime would open.
bool is_ours(const char* path) {
  static_assert(pci_domain == 0xfd0 && drm_major == 226);
  static constexpr std::array starts = {"/dev/kfd",
                                        "/dev/dri",
                                        "/dev/accel",
                                        "/dev/dxg",
                                        "/proc/modules",
                                        "/sys/class/kfd",
                                        "/sys/class/drm",
                                        "/sys/devices/virtual/kfd",
                                        "/sys/module/amdgpu",
                                        "/sys/dev/char/226:",
                                        "/sys/devices/pci0fd0:",
                                        "/sys/bus/pci/devices/0fd0:",
                                        "/sys/class/pci_bus/0fd0:"};
  const std::string_view text = path != nullptr ? path : "";
  return std::ranges::any_of(starts, [&](std::string_view start) {
    return text.starts_with(start) &&
           (start.back() == ':' || text.size() == start.size() || text[start.size()] == '/');
  });
}

const std::string& root() { return the<Machine>().root; }

const std::vector<Gpu>& gpus() { return the<Machine>().gpus; }

const Gpu* gpu_with_id(u32 id) {
  const auto found = std::ranges::find(gpus(), id, &Gpu::id);
  return found == gpus().end() ? nullptr : &*found;
}

std::optional<Node> node_of(const struct stat& status) {
  if (const Machine* machine = known_machine)
    for (const auto& [known, node] : machine->nodes)
      if (known.st_ino == status.st_ino && known.st_dev == status.st_dev) return node;
  return std::nullopt;
}

u64 nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec * u64{1'000'000'000} + now.tv_nsec;
}

}  // namespace rockpack::stand_in
