#include "core/rocm/splitting.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/rocm/device_code.h"
#include "core/rocm/fat_binary.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr std::string_view loader_stem = "librockpack_device_";
constexpr std::string_view list_suffix = ".list";
constexpr const char* hips_registrar = "__hipRegisterFatBinary";

// The HIP functions that register and launch kernels, and the loader's functions that replace them. Imports
// are renamed rather than interposed, so that no other package's library passes through this loader.
const std::map<std::string, std::string> loader_functions = {
    {hips_registrar, "rockpack2_register_fat_binary"},
    {"__hipUnregisterFatBinary", "rockpack2_unregister_fat_binary"},
    {"__hipRegisterFunction", "rockpack2_register_function"},
    {"__hipRegisterVar", "rockpack2_register_var"},
    {"__hipRegisterManagedVar", "rockpack2_register_managed_var"},
    {"__hipRegisterSurface", "rockpack2_register_surface"},
    {"__hipRegisterTexture", "rockpack2_register_texture"},
    {"hipLaunchKernel", "rockpack2_launch_kernel"},
    {"hipLaunchKernel_spt", "rockpack2_launch_kernel_spt"},
    {"hipLaunchKernelExC", "rockpack2_launch_kernel_ex"},
    {"hipExtLaunchKernel", "rockpack2_ext_launch_kernel"},
    {"hipGraphAddKernelNode", "rockpack2_add_kernel_node"},
    {"hipGraphKernelNodeSetParams", "rockpack2_set_kernel_node"},
    {"hipGraphExecKernelNodeSetParams", "rockpack2_set_running_kernel_node"}};

std::string why_imports_forbid(const std::vector<DynamicSymbol>& imports) {
  if (std::ranges::count(imports, hips_registrar, &DynamicSymbol::name) == 0)
    return "it does not hand its code to a HIP runtime in another file";
  for (const DynamicSymbol& symbol : imports)
    if (symbol.name.starts_with("__hipRegister") && !loader_functions.contains(symbol.name))
      return fmt::format("it calls {}, which the loader does not know", symbol.name);
  return "";
}

void add_bundles(DeviceCode& library, const DeviceCode& file) {
  library.bytes_by_target.clear();
  library.bundles_by_targets.clear();
  for (const uint64_t number : library.split_numbers) {
    for (auto [each, end] = file.split_bundles.equal_range(number); each != end; ++each)
      library.split_bundles.insert(*each);
    std::vector<std::string> targets;
    for (auto [each, end] = library.split_bundles.equal_range(number); each != end; ++each) {
      const DeviceCode& part = *each->second.code;
      for (const auto& [target, bytes] : part.bytes_by_target) {
        library.bytes_by_target[target] += bytes;
        targets.push_back(target);
      }
      library.compressed |= part.compressed;
      // A compressed part has no version of its own here. Its code objects are seen only when the whole code
      // file is checked, so the file's version is used.
      library.code_object_version =
          std::max(library.code_object_version,
                   part.code_object_version > 0 ? part.code_object_version : file.code_object_version);
    }
    ++library.bundles_by_targets[targets];
  }
}

bool is_code_file(const PackageFile& file) {
  return file.device_code && file.device_code->kind == DeviceCode::Kind::code_file;
}

}  // namespace

std::string device_package_name(const std::string& host, const std::string& label) {
  return host + "-device-" + label;
}

std::string loader_name(const std::string& build) { return fmt::format("{}{}.so", loader_stem, build); }

std::string device_list_name(const std::string& build) {
  return fmt::format("{}{}{}", loader_stem, build, list_suffix);
}

std::string split_build_of(const Package& package) {
  for (const PackageFile& file : package.files) {
    if (!file.install_path.ends_with(list_suffix)) continue;
    const std::string name = fs::path(file.install_path).stem();
    if (name.starts_with(loader_stem)) return name.substr(loader_stem.size());
  }
  return "";
}

bool has_code_file(const Package& package) {
  return std::ranges::any_of(package.files, [](const PackageFile& file) { return is_code_file(file); });
}

std::string why_cannot_split(const std::string& path, const Content& content, const ElfInfo& elf) {
  if (!elf.is_dynamic()) return "it is linked statically";
  if (std::string why = why_imports_forbid(read_imports(content, path)); !why.empty()) return why;
  const FatBinary fat = find_fat_binary(content, elf, path);
  if (fat.bundles.empty()) return "";
  std::vector<uint64_t> sizes;
  for (const FatBinary::Place& place : fat.bundles) {
    const Bundle bundle = read_bundle(place.bytes, place.where);
    // On a machine with two kinds of GPU, the loader joins their code as several frames of one stream. Only
    // zstd allows that.
    if (bundle.compression &&
        (bundle.compression->method != StreamMethod::zstd || bundle.compression->version < 2))
      return "its bundles are compressed with zlib, or in the first version of the format";
    sizes.push_back(bundle.stored.size());
  }
  if (std::string why = why_bundles_cannot_move(fat, sizes); !why.empty()) return why;
  const BundleReference any{.build = std::string(build_name_length, '0')};
  return why_unsafe(content, split_edits(path, content, elf, any), path).value_or("");
}

ElfEdits split_edits(const std::string& path, const Content& content, const ElfInfo& elf,
                     BundleReference first) {
  ElfEdits edits{.rename_imports = loader_functions};
  const FatBinary fat = find_fat_binary(content, elf, path);
  if (fat.bundles.empty()) return edits;
  const uint64_t start = fat.bundles.front().address;
  // Eight bytes of padding make even the first bundle move. Any other pointer to it is then reported as a
  // hazard, instead of silently leading to a reference.
  std::string references(8, '\0');
  for (const FatBinary::Place& place : fat.bundles) {
    for (const uint64_t slot : place.slots) edits.pointers.push_back({slot, start + references.size()});
    references += to_bytes(first);
    ++first.number;
  }
  edits.ranges.push_back(
      {start, fat.section->address + fat.section->size - start, Content::of_bytes(std::move(references))});
  return edits;
}

std::optional<std::string> hip_function_behind(const std::string& name) {
  for (const auto& [hips, ours] : loader_functions)
    if (matches_glob("rockpack[0-9]" + ours.substr(ours.find('_')), name)) return hips;
  return std::nullopt;
}

void count_reference(DeviceCode& code, const BundleReference& reference) {
  code.split_build = reference.build;
  code.split_numbers.push_back(reference.number);
  ++code.bundle_count;
  ++code.bundles_by_targets[{}];
}

DeviceCode describe_code_file(const CodeFile& file, const std::string& path, const Rules& rules) {
  DeviceCode code{.kind = DeviceCode::Kind::code_file, .split_build = file.build};
  for (const auto& [number, bundle] : file.bundles) {
    const auto part = std::make_shared<DeviceCode>();
    for (DeviceCode* counted : {part.get(), &code})
      count_bundle(*counted, bundle, name_bundle_file(path), rules);
    code.split_bundles.emplace(number, DeviceCode::Part{bundle.stored, part});
  }
  return code;
}

void join_device_code(Package& host, const Package& device) {
  for (const PackageFile& code_file : device.files) {
    if (!is_code_file(code_file)) continue;
    for (PackageFile& file : host.files) {
      if (!file.device_code || file.device_code->split_build != code_file.device_code->split_build) continue;
      const auto joined = std::make_shared<DeviceCode>(*file.device_code);
      add_bundles(*joined, *code_file.device_code);
      file.device_code = joined;
    }
  }
}

std::optional<std::string> join_device_package(Package& host, Package& device) {
  const std::string build = split_build_of(host);
  const bool is_of_build = std::ranges::any_of(device.files, [&](const PackageFile& file) {
    return is_code_file(file) && file.device_code->split_build == build;
  });
  join_device_code(host, device);
  for (PackageFile& file : device.files) {
    file.install_path = device.path_beside(host, file);
    if (is_code_file(file)) file.device_code = nullptr;
    host.files.push_back(std::move(file));
  }
  device.files.clear();
  if (is_of_build) return std::nullopt;
  return fmt::format("{} is from another build than {}, whose loader refuses it", device.name, host.name);
}

}  // namespace rockpack
