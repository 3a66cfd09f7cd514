#include "core/rocm/embedded_code.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/device_code.h"
#include "core/rocm/fat_binary.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"
#include "formats/code_object.h"

namespace rockpack {
namespace {

// The offsets of all magic numbers of bundles and code objects, which is where an array may begin.
std::set<uint64_t> find_magic_numbers(const Content& constants) {
  std::set<uint64_t> offsets;
  std::string window;
  uint64_t start = 0;
  constants.for_each_block([&](std::string_view block) {
    window += block;
    for (const std::string_view magic : {bundle_magic, compressed_bundle_magic, code_object_start}) {
      for (size_t at = 0;
           const void* found = memmem(window.data() + at, window.size() - at, magic.data(), magic.size());) {
        at = static_cast<const char*>(found) - window.data();
        offsets.insert(start + at++);
      }
    }
    // The window keeps its last few bytes, since a magic number may cross into the next block.
    const size_t done = window.size() - std::min(window.size(), bundle_magic.size());
    window.erase(0, done);
    start += done;
  });
  return offsets;
}

// Describes the array at the start of `rest` as if it were a file of its own. The result's content is empty
// if no array starts there.
PackageFile read_array(const Content& rest, const std::string& path, const Rules& rules) {
  PackageFile array{.archive_path = path};
  try {
    if (const std::optional<Content> object = leading_code_object(rest)) {
      const ElfInfo elf{.kind = ElfKind::device_code};
      array.device_code = read_device_code(path, *object, &elf, rules);
      array.content = *object;
    } else if (starts_with_bundle(rest)) {
      Bundle bundle = read_bundle(rest, path);
      check_stream(bundle);
      DeviceCode code{.kind = DeviceCode::Kind::bundle_file};
      count_bundle(code, bundle, path, rules);
      if (!code.bytes_by_target.empty() && !is_unlinked(bundle))
        array.device_code = std::make_shared<const DeviceCode>(std::move(code));
      array.content = bundle.stored;
    }
  } catch (const Error&) {
    // Compilers and runtimes hold the magic numbers too, with no bundle after them.
    throw_if_interrupted();
  }
  return array;
}

// The source and offset at which a slice begins. Two slices that begin at the same byte of a file give the
// same answer, however they were cut.
std::pair<const Source*, uint64_t> place_of(const Content& slice) {
  const std::vector<Content::Piece> pieces = slice.pieces();
  if (pieces.empty()) return {};
  return {pieces.front().source.get(), pieces.front().offset};
}

std::vector<PackageFile> find_arrays(const PackageFile& file, const Rules& rules) {
  const Content constants = read_constants(file.content, file.archive_path);
  const std::set<uint64_t> offsets = find_magic_numbers(constants);
  if (offsets.empty()) return {};

  // In a file with no section for them, the bundles that HIP registers lie among the constants too. Those are
  // not byte arrays, and are left out.
  std::set<std::pair<const Source*, uint64_t>> wrapped;
  for (const FatBinary::Place& place : find_fat_binary(file.content, *file.elf, file.archive_path).bundles)
    wrapped.insert(place_of(place.bytes));

  std::vector<PackageFile> arrays;
  uint64_t end = 0;
  for (const uint64_t offset : offsets) {
    if (offset < end) continue;
    PackageFile array =
        read_array(constants.slice(offset, constants.size() - offset), file.archive_path, rules);
    end = offset + array.content.size();
    if (array.device_code && !wrapped.contains(place_of(array.content))) arrays.push_back(std::move(array));
  }
  return arrays;
}

}  // namespace

bool may_embed_code(const PackageFile& file, const Rules& rules) {
  if (!file.elf || !file.elf->is_dynamic() || !file.link_target.empty()) return false;
  // ROCm's own libraries keep arrays for only the GPUs that need them, which would look like holes. The
  // dispatch level tests those libraries by calling them instead.
  if (is_rocm_library(file_name_of(file.install_path), rules)) return false;
  // A library that was bundled into a `.libs` folder is searched only if it links to a GPU library.
  const bool is_bundled = file.install_path.find(".libs/") != std::string::npos;
  return !is_bundled || std::ranges::any_of(file.elf->needed, [](const std::string& name) {
    return is_gpu_library(file_name_of(name));
  });
}

std::shared_ptr<const DeviceCode> read_embedded_code(const PackageFile& file, const Rules& rules) {
  DeviceCode code;
  std::vector<std::string> single_targets;
  for (const PackageFile& array : find_arrays(file, rules)) {
    std::vector<std::string> targets;
    std::set<std::string> processors;
    for (const auto& [target, bytes] : array.device_code->bytes_by_target) {
      code.bytes_by_target[target] += bytes;
      targets.push_back(target);
      processors.insert(processor_of(target));
    }
    if (processors.size() > 1) {
      ++code.bundles_by_targets[targets];
    } else {
      for (const std::string& target : targets) add_once(single_targets, target);
    }
  }
  if (!single_targets.empty()) ++code.bundles_by_targets[single_targets];
  return code.bytes_by_target.empty() ? nullptr : std::make_shared<const DeviceCode>(std::move(code));
}

std::vector<Content> embedded_code_objects_for(const PackageFile& file, const std::string& gpu_target,
                                               const Rules& rules) {
  if (!file.embedded_code) return {};
  std::vector<Content> images;
  for (const PackageFile& array : find_arrays(file, rules))
    append(images, code_objects_for(array, gpu_target, rules));
  return images;
}

}  // namespace rockpack
