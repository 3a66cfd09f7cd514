// Writes the files in /sys and /dev from which ROCm learns of its GPUs, as the amdgpu driver would present
// them. Each GPU has the PCI ID, compute units and firmware of one real product, such as an MI300X for
// gfx942, so that libraries choose the kernel files that they would on that product.
#include <fmt/core.h>
#include <unistd.h>

#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/verify/stand_in.h"
#include "runtime/stand_in/machine.h"

namespace rockpack {
namespace {

using Properties = std::vector<std::pair<const char*, uint64_t>>;

const fs::path topology = "sys/devices/virtual/kfd/kfd/topology";

struct Gpu {
  std::string target;
  uint32_t version;
  GpuDevice device;
  uint32_t index;

  uint64_t memory_size() const { return uint64_t{device.memory_gb} << 30; }
  uint32_t node() const { return index + 1; }
  uint32_t id() const { return stand_in::first_gpu_id + index; }
  uint32_t render_minor() const { return stand_in::first_render_minor + index; }
};

// The product that stands for a target. Each rule for the target overrides the values that it gives. The
// default PCI ID is in none of the runtime's tables, so the runtime goes by the target. The default firmware
// is newer than any that ROCm asks for.
GpuDevice device_of(const std::string& target, const Rules& rules) {
  using D = GpuDevice;
  D device{.pci_id = 0x7fff,
           .compute_units = 64,
           .xccs = 1,
           .lds_kb = 64,
           .engines = 4,
           .firmware = 999,
           .sdma_firmware = 999,
           .memory_gb = 16};
  for (const GpuRule& rule : rules.gpus)
    for (const auto value : {&D::pci_id, &D::compute_units, &D::xccs, &D::lds_kb, &D::engines, &D::firmware,
                             &D::sdma_firmware, &D::memory_gb})
      if (rule.name == processor_of(target) && rule.device.*value != 0) device.*value = rule.device.*value;
  return device;
}

// In the driver's form, where gfx90a is 90010.
uint32_t version_of(const std::string& target) {
  const std::string name = target.substr(0, target.find_first_of(":-"));
  if (!matches_glob("gfx[0-9]*[0-9a-f][0-9a-f]", name) || target.find("-generic") != std::string::npos)
    throw Error(fmt::format("the stand-in GPU cannot be {}; name one of AMD's GPUs", target),
                ExitCode::usage);
  const size_t end = name.size();
  return std::stoul(name.substr(3, end - 5)) * 10000 +
         std::stoul(name.substr(end - 2, 1), nullptr, 16) * 100 +
         std::stoul(name.substr(end - 1), nullptr, 16);
}

class TreeWriter {
 public:
  TreeWriter(const std::vector<std::string>& targets, fs::path root, const Rules& rules)
      : root_(std::move(root)) {
    for (const std::string& target : targets)
      gpus_.push_back({stand_in_target(target, rules), version_of(target), device_of(target, rules),
                       static_cast<uint32_t>(gpus_.size())});
  }

  void run() const {
    file(topology / "generation_id", "1");
    file(topology / "system_properties", "platform_oem 0\nplatform_id 0\nplatform_rev 0");
    file("sys/module/amdgpu/initstate", "live");
    file("sys/module/amdgpu/version", stand_in::driver_version);
    file("proc/modules", "amdgpu 4096 0 - Live 0x0000000000000000");
    file("dev/kfd", "");
    link("sys/class/kfd/kfd", topology.parent_path());
    for (const fs::path& empty : {topology.parent_path() / "proc", fs::path("sys/module/amdgpu/holders")})
      fs::create_directories(root_ / empty);
    add_cpu();
    std::vector<std::string> list;
    for (const Gpu& gpu : gpus_) {
      add_node(gpu);
      add_pci_device(gpu);
      list.push_back(fmt::format("{} {} {} {} {}", gpu.target, gpu.version, gpu.device.pci_id,
                                 gpu.device.compute_units, gpu.device.memory_gb));
    }
    file(stand_in::gpu_list_name, join(list, "\n"));
  }

 private:
  void file(const fs::path& path, const std::string& text) const { write_file(root_ / path, text + "\n"); }

  void link(const fs::path& path, const fs::path& target) const {
    fs::create_directories(root_ / path.parent_path());
    fs::create_symlink(target.lexically_relative(path.parent_path()), root_ / path);
  }

  void properties(const fs::path& folder, const Properties& list) const {
    std::vector<std::string> lines;
    for (const auto& [key, value] : list) lines.push_back(fmt::format("{} {}", key, value));
    file(folder / "properties", join(lines, "\n"));
  }

  void pcie_link(const fs::path& folder, uint32_t from, uint32_t to) const {
    properties(folder, {{"type", 2},
                        {"node_from", from},
                        {"node_to", to},
                        {"weight", from > 0 && to > 0 ? 40 : 20},
                        {"min_bandwidth", 312},
                        {"max_bandwidth", 32000},
                        {"flags", 1}});
  }

  void add_cpu() const {
    const fs::path node = topology / "nodes/0";
    file(node / "gpu_id", "0");
    file(node / "name", "");
    properties(node, {{"cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN)},
                      {"simd_count", 0},
                      {"mem_banks_count", 1},
                      {"caches_count", 0},
                      {"io_links_count", gpus_.size()},
                      {"p2p_links_count", 0},
                      {"cpu_core_id_base", 0},
                      {"gfx_target_version", 0},
                      {"location_id", 0},
                      {"domain", 0},
                      {"drm_render_minor", 0},
                      {"max_engine_clk_ccompute", 3000}});
    properties(node / "mem_banks/0",
               {{"heap_type", 0}, {"size_in_bytes", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)}});
    for (const Gpu& gpu : gpus_) pcie_link(node / "io_links" / std::to_string(gpu.index), 0, gpu.node());
  }

  // The driver's `capability` bits: the doorbell type (2) at bit 12, the chip's revision at bit 22, and ECC
  // at bit 26. A gfx1250 of revision 0 is the first silicon, which is the target gfx1250-strict.
  static uint64_t capability(const Gpu& gpu) {
    const auto has = [&](const char* part) { return gpu.target.find(part) != std::string::npos; };
    return 2 << 12 | (has("-strict") ? 0 : 1 << 22) | (has(":sramecc+") ? 1 << 26 : 0);
  }

  void add_node(const Gpu& gpu) const {
    const fs::path node = topology / "nodes" / std::to_string(gpu.node());
    const GpuDevice& device = gpu.device;
    const bool has_wave32 = gpu.version >= 100000;
    const uint32_t simds = has_wave32 && gpu.version < 120500 ? 2 : 4;
    const uint32_t arrays_per_engine = has_wave32 ? 2 : 1;
    const uint32_t arrays = device.engines * arrays_per_engine;
    const uint64_t first_simd = 0x80001000 + 0x1000 * gpu.index;
    file(node / "gpu_id", std::to_string(gpu.id()));
    file(node / "name", "ip discovery");
    properties(node, {{"cpu_cores_count", 0},
                      {"simd_count", device.compute_units * simds},
                      {"mem_banks_count", 1},
                      {"caches_count", 2},
                      {"io_links_count", 1},
                      {"p2p_links_count", gpus_.size() - 1},
                      {"simd_id_base", first_simd},
                      {"max_waves_per_simd", has_wave32 ? 16 : 8},
                      {"lds_size_in_kb", device.lds_kb},
                      {"num_gws", 64},
                      {"wave_front_size", has_wave32 ? 32 : 64},
                      {"array_count", arrays},
                      {"simd_arrays_per_engine", arrays_per_engine},
                      {"cu_per_simd_array", (device.compute_units + arrays - 1) / arrays},
                      {"simd_per_cu", simds},
                      {"max_slots_scratch_cu", 32},
                      {"gfx_target_version", gpu.version},
                      {"vendor_id", 0x1002},
                      {"device_id", device.pci_id},
                      {"location_id", gpu.node() << 8},
                      {"domain", stand_in::pci_domain},
                      {"drm_render_minor", gpu.render_minor()},
                      {"hive_id", 0},
                      {"num_sdma_engines", 2},
                      {"num_sdma_xgmi_engines", 0},
                      {"num_sdma_queues_per_engine", 8},
                      {"num_cp_queues", 24},
                      {"max_engine_clk_fcompute", 1700},
                      {"fw_version", device.firmware},
                      {"capability", capability(gpu)},
                      {"sdma_fw_version", device.sdma_firmware},
                      {"unique_id", gpu.id()},
                      {"num_xcc", device.xccs}});
    properties(
        node / "mem_banks/0",
        {{"heap_type", 1}, {"size_in_bytes", gpu.memory_size()}, {"width", 4096}, {"mem_clk_max", 1600}});
    for (const uint32_t level : {1, 2})
      properties(node / "caches" / std::to_string(level - 1), {{"processor_id_low", first_simd},
                                                               {"level", level},
                                                               {"size", level == 1 ? 16 : 8192},
                                                               {"cache_line_size", 128},
                                                               {"type", 9}});
    pcie_link(node / "io_links/0", gpu.node(), 0);
    for (const Gpu& peer : gpus_)
      if (peer.index != gpu.index)
        pcie_link(node / "p2p_links" / std::to_string(peer.index - (peer.index > gpu.index)), gpu.node(),
                  peer.node());
  }

  // libdrm, rocm-smi and RCCL read these.
  void add_pci_device(const Gpu& gpu) const {
    const std::string bus = fmt::format("{:04x}:{:02x}", stand_in::pci_domain, gpu.node());
    const std::string slot = bus + ":00.0";
    const fs::path bridge = fmt::format("sys/devices/pci{:04x}:00", stand_in::pci_domain);
    const fs::path device = bridge / slot;
    const std::map<std::string, std::string> files = {
        {"vendor", "0x1002"},
        {"device", fmt::format("{:#06x}", gpu.device.pci_id)},
        {"subsystem_vendor", "0x1002"},
        {"subsystem_device", "0x0000"},
        {"revision", "0x00"},
        {"class", "0x030000"},
        {"numa_node", "0"},
        {"max_link_speed", "16.0 GT/s PCIe"},
        {"max_link_width", "16"},
        {"unique_id", fmt::format("{:016x}", gpu.id())},
        {"mem_info_vram_total", std::to_string(gpu.memory_size())},
        {"mem_info_vram_used", "0"},
        {"fw_version/mec_fw_version", fmt::format("{:#010x}", gpu.device.firmware)},
        {"uevent", "DRIVER=amdgpu\nPCI_SLOT_NAME=" + slot}};
    for (const auto& [name, text] : files) file(device / name, text);
    link("sys/bus/pci/devices/" + slot, device);
    link(device / "subsystem", "sys/bus/pci");
    link("sys/class/pci_bus/" + bus, bridge / "pci_bus" / bus);
    link(bridge / "pci_bus" / bus / "device", bridge);
    for (const auto& [kind, minor] :
         {std::pair("card", gpu.index), std::pair("renderD", gpu.render_minor())}) {
      const std::string name = kind + std::to_string(minor);
      const std::string number = fmt::format("{}:{}", stand_in::drm_major, minor);
      const fs::path folder = device / "drm" / name;
      file(folder / "dev", number);
      // Readers take the PCI slot from the last part of this symlink's text, so that has to be spelled out.
      fs::create_symlink("../../../" + slot, root_ / folder / "device");
      link("sys/class/drm/" + name, folder);
      link("sys/dev/char/" + number, folder);
    }
    file("dev/dri/renderD" + std::to_string(gpu.render_minor()), "");
  }

  fs::path root_;
  std::vector<Gpu> gpus_;
};

}  // namespace

void write_stand_in_tree(const std::vector<std::string>& targets, const fs::path& folder,
                         const Rules& rules) {
  TreeWriter(targets, folder, rules).run();
}

}  // namespace rockpack
