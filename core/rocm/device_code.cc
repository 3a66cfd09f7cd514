#include "core/rocm/device_code.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/embedded_code.h"
#include "core/rocm/fat_binary.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/rocm/splitting.h"
#include "core/rocm/target_files.h"
#include "core/rocm/thinning.h"
#include "formats/code_object.h"
#include "formats/kpack.h"

namespace rockpack {
namespace {

using Kind = DeviceCode::Kind;

// The processor that has this machine number in a code object's e_flags. Empty if the rules do not know it.
std::string processor_with(uint32_t machine, const Rules& rules) {
  std::string name;
  for (const GpuRule& gpu : rules.gpus)
    if (machine != 0 && gpu.machine == machine) name = gpu.name;
  return name;
}

void require_same_processor(const CodeObjectHeader& header, const BundleEntry& entry,
                            const std::string& where, const Rules& rules) {
  const std::string stated = processor_of(entry.target);
  const std::string actual = processor_with(header.machine, rules);
  const auto rule = std::ranges::find(rules.gpus, stated, &GpuRule::name);
  if (actual.empty() || rule == rules.gpus.end() || rule->machine == 0 || rule->machine == header.machine)
    return;
  throw Error(fmt::format("{} is inconsistent: its entry for {} holds code for {}", where, stated, actual));
}

std::optional<DeviceCode> read_code_object(const std::string& path, const Content& content,
                                           const Rules& rules) {
  const std::optional<CodeObjectHeader> header = read_code_object_header(content, path);
  // Unlinked code is normally plain data. But a file with a name such as *.hsaco is meant for HIP to load,
  // and was left unlinked by mistake. It counts as device code, so that the attempt to load it shows the
  // mistake.
  if (!header || (is_unlinked(content) && !matches_any_glob(rocm_layout().files.bundles, path)))
    return std::nullopt;
  std::string processor = processor_with(header->machine, rules);
  if (processor.empty()) {
    const std::vector<std::string> named = targets_in_path(path, rules);
    processor = named.empty() ? fmt::format("unknown-{:#x}", header->machine) : processor_of(named.front());
  }
  return DeviceCode{.kind = Kind::code_object,
                    .bytes_by_target = {{processor + header->features, content.size()}},
                    .code_object_version = header->version};
}

void add_kpack_reference(DeviceCode& code, const FatBinary& fat, const std::string& path) {
  if (!fat.kpack_reference) return;
  if (fat.bundles.empty()) code.kind = Kind::kpack_reference;
  const KpackReference reference =
      read_kpack_reference(*fat.kpack_reference, "the kpack reference of " + path);
  for (const std::string& archive : reference.search_paths)
    code.kpack_globs.push_back(replace_all(archive, "@GFXARCH@", "*"));
  for (const uint64_t index : fat.kpack_indexes)
    code.kpack_keys.push_back(kpack_key(reference.kernel_name, index));
}

std::optional<DeviceCode> read_host_file(const std::string& path, const Content& content, const ElfInfo& elf,
                                         const Rules& rules) {
  const FatBinary fat = find_fat_binary(content, elf, path);
  if (fat.bundles.empty() && !fat.kpack_reference) return std::nullopt;
  DeviceCode code;
  for (const FatBinary::Place& place : fat.bundles) {
    if (const std::optional<BundleReference> reference = read_bundle_reference(place.bytes)) {
      count_reference(code, *reference);
    } else {
      count_bundle(code, read_bundle(place.bytes, place.where), place.where, rules);
    }
  }
  add_kpack_reference(code, fat, path);
  return code;
}

// Most files of a package come here, so the name decides whether anything is read.
std::optional<DeviceCode> read_other_file(const std::string& path, const Content& content,
                                          const Rules& rules) {
  DeviceCode code;
  if (matches_any_glob(rocm_layout().files.bundles, path) && starts_with_bundle(content)) {
    code.kind = Kind::bundle_file;
    const std::string where = name_bundle_file(path);
    bool is_for_a_linker = true;
    for_each_bundle(content, where, [&](const Bundle& bundle) {
      is_for_a_linker = is_for_a_linker && is_unlinked(bundle);
      count_bundle(code, bundle, where, rules);
    });
    if (is_for_a_linker) return std::nullopt;
    return code;
  }
  if (path.ends_with(code_file_suffix) && is_code_file(content))
    return describe_code_file(read_code_file(content, path), path, rules);
  if (path.ends_with(".kpack") && is_kpack_archive(content)) {
    code.kind = Kind::kpack_archive;
    code.bytes_by_key = read_kpack_shares(content, path);
    for (const auto& [key, shares] : code.bytes_by_key)
      for (const auto& [target, bytes] : shares) code.bytes_by_target[target] += bytes;
    return code;
  }
  if (path.find("gfx") == std::string::npos) return std::nullopt;
  const std::vector<std::string> targets = targets_in_path(path, rules);
  if (targets.empty() || !is_target_data(path, rules)) return std::nullopt;
  code.kind = Kind::data_file;
  code.tuning = is_tuning_data(path);
  for (const std::string& target : targets) code.bytes_by_target[target] += content.size() / targets.size();
  return code;
}

void add_image(std::vector<Content>& images, const std::vector<Bundle>& parts, const std::string& gpu_target,
               const Rules& rules) {
  const auto [bundle, entry] = entry_for(parts, gpu_target, rules);
  // A compressed bundle is passed on whole. That is what the runtime will have to cope with, and unlike a
  // payload it keeps no decompressor alive.
  if (entry != nullptr)
    images.push_back(bundle->compression || entry->target == "amdgcnspirv" ? bundle->stored : entry->payload);
}

}  // namespace

// HIP takes the GPU's own code before generic code, and compiles SPIR-V only as a last resort.
std::pair<const Bundle*, const BundleEntry*> entry_for(const std::vector<Bundle>& parts,
                                                       const std::string& gpu_target, const Rules& rules) {
  const auto rank = [&](const BundleEntry& entry) {
    if (entry.payload.size() == 0 || !code_runs_on(entry.target, gpu_target, rules)) return 0;
    if (entry.target == "amdgcnspirv") return 1;
    return processor_of(entry.target) == processor_of(gpu_target) ? 3 : 2;
  };
  int best = 0;
  std::pair<const Bundle*, const BundleEntry*> found;
  for (const Bundle& bundle : parts) {
    for (const BundleEntry& entry : bundle.entries) {
      if (rank(entry) <= best) continue;
      best = rank(entry);
      found = {&bundle, &entry};
    }
  }
  return found;
}

std::vector<Bundle> parts_of(uint64_t number, const PackageFile& library) {
  std::vector<Bundle> parts;
  for (auto [each, end] = library.device_code->split_bundles.equal_range(number); each != end; ++each)
    parts.push_back(read_bundle(each->second.stored, "the device code of " + library.archive_path));
  return parts;
}

void count_bundle(DeviceCode& code, const Bundle& bundle, const std::string& where, const Rules& rules) {
  uint64_t payload_bytes = 0;
  for (const BundleEntry& entry : bundle.entries) payload_bytes += entry.payload.size();

  std::vector<std::string> targets;
  for (const BundleEntry& entry : bundle.entries) {
    uint64_t size = entry.payload.size();
    if (entry.target.empty() || size == 0) continue;
    const std::string what = fmt::format("the {} code in {}", entry.target, where);
    if (const std::optional<CodeObjectHeader> header = bundle.compression
                                                           ? parse_code_object_header(entry.head, size, what)
                                                           : read_code_object_header(entry.payload, what)) {
      require_same_processor(*header, entry, where, rules);
      code.code_object_version = std::max(code.code_object_version, header->version);
    }
    // The entries share one compressed stream, so each is charged a share of it in proportion to its size.
    if (bundle.compression) {
      const double share = static_cast<double>(size) / static_cast<double>(payload_bytes);
      size = static_cast<uint64_t>(share * static_cast<double>(bundle.stored.size()));
    }
    code.bytes_by_target[entry.target] += size;
    targets.push_back(entry.target);
  }
  code.debug_size += debug_size_of(bundle);
  ++code.bundle_count;
  ++code.bundles_by_targets[targets];
  code.compressed |= bundle.compression.has_value();
}

DeviceCode without_bundles(DeviceCode code) {
  code.bytes_by_target.clear();
  code.bundles_by_targets.clear();
  code.bundle_count = 0;
  code.debug_size = 0;
  code.code_object_version = 0;
  code.compressed = false;
  return code;
}

std::shared_ptr<const DeviceCode> read_device_code(const std::string& path, const Content& content,
                                                   const ElfInfo* elf, const Rules& rules) {
  // Tuning data is judged by its name even if it is an ELF file, since only its own library ever loads it.
  std::optional<DeviceCode> code = !elf || is_tuning_data(path) ? read_other_file(path, content, rules)
                                   : elf->kind == ElfKind::device_code
                                       ? read_code_object(path, content, rules)
                                       : read_host_file(path, content, *elf, rules);
  return code ? std::make_shared<const DeviceCode>(std::move(*code)) : nullptr;
}

std::vector<std::string> read_kpack_globs(const std::string& path, const Content& content,
                                          const ElfInfo& elf) {
  DeviceCode code;
  add_kpack_reference(code, find_fat_binary(content, elf, path), path);
  return code.kpack_globs;
}

std::string name_bundle_file(const std::string& path) { return "the device code bundle " + path; }

std::vector<Content> code_objects_for(const PackageFile& file, const std::string& gpu_target,
                                      const Rules& rules, size_t most) {
  const std::string& path = file.archive_path;
  std::vector<Content> images = embedded_code_objects_for(file, gpu_target, rules);
  if (!file.device_code) return images;
  const DeviceCode& code = *file.device_code;
  if (code.kind == Kind::kpack_archive) {
    const auto runs = [&](const std::string&, const std::string& target) {
      return code_runs_on(target, gpu_target, rules);
    };
    images = unpack_kpack(file.content, runs, path);
  } else if (code.kind == Kind::bundle_file) {
    for_each_bundle(file.content, path,
                    [&](const Bundle& bundle) { add_image(images, {bundle}, gpu_target, rules); });
  } else if (code.kind == Kind::code_object) {
    if (code_runs_on(code.bytes_by_target.begin()->first, gpu_target, rules)) images.push_back(file.content);
  } else if (!code.split_build.empty()) {
    for (const uint64_t number : code.split_numbers)
      if (images.size() < most) add_image(images, parts_of(number, file), gpu_target, rules);
  } else if (file.elf) {
    for (const FatBinary::Place& place : find_fat_binary(file.content, *file.elf, path).bundles)
      if (images.size() < most) add_image(images, {read_bundle(place.bytes, place.where)}, gpu_target, rules);
  }
  return images;
}

void read_native_facts(Package& package, const Rules& rules, const WriteSettings& settings) {
  parallel_for(package.files.size(), [&](size_t i) {
    PackageFile& file = package.files[i];
    if (!file.link_target.empty()) return;
    if (is_elf(file.content))
      file.elf = std::make_shared<const ElfInfo>(read_elf(file.content, file.archive_path));
    file.device_code = read_device_code(file.archive_path, file.content, file.elf.get(), rules);
    if (may_embed_code(file, rules)) file.embedded_code = read_embedded_code(file, rules);
  });

  std::vector<PackageFile*> compressed;
  std::vector<BundledFile> files;
  for (PackageFile& file : package.files) {
    if (!file.device_code || !file.device_code->compressed) continue;
    compressed.push_back(&file);
    files.push_back({file.archive_path, file.content, file.elf.get(), file.device_code.get()});
  }
  std::vector<CheckedFile> checked = check_and_thin(files, settings, rules);
  for (size_t i = 0; i < checked.size(); ++i)
    compressed[i]->device_code = std::make_shared<const DeviceCode>(std::move(checked[i].whole));
}

}  // namespace rockpack
