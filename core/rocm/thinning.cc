// HIP reaches a bundle only through its wrapper, so bundles can move. The thinned bundles are packed at the
// start of `.hip_fatbin`, and the rest of the section keeps its addresses but loses its bytes in the file.
// The entries' ids, order and alignment stay the same, and the entry for host code and every wrapper are
// kept, because HIP runtimes rely on each of these.
#include "core/rocm/thinning.h"

#include <algorithm>

#include "base/lists.h"
#include "base/parallel.h"
#include "core/rocm/fat_binary.h"
#include "core/rocm/gpus.h"
#include "formats/bundle_scanner.h"
#include "formats/zip/reader.h"
#include "rpath/strip.h"

namespace rockpack {
namespace {

Thinned kept_whole(std::string why) { return {.why_whole = std::move(why)}; }

class FileThinner {
 public:
  FileThinner(const BundledFile& file, const Rules& rules) : file_(file), rules_(rules) {}

  void read_tables() {
    if (file_.elf == nullptr) {
      const std::string where = name_bundle_file(file_.path);
      const auto add = [&](Bundle bundle) { parts_.push_back({std::move(bundle), where}); };
      if (file_.code->kind != DeviceCode::Kind::code_file) return for_each_bundle(file_.content, where, add);
      for (const auto& [number, part] : file_.code->split_bundles) add(read_bundle(part.stored, where));
      return;
    }
    fat_ = find_fat_binary(file_.content, *file_.elf, file_.path);
    std::vector<uint64_t> sizes;
    for (const FatBinary::Place& place : fat_.bundles) {
      parts_.push_back({read_bundle(place.bytes, place.where), place.where});
      sizes.push_back(parts_.back().bundle.stored.size());
    }
    if (!file_.forms.empty()) why_whole_ = why_bundles_cannot_move(fat_, sizes);
  }

  size_t bundle_count() const { return parts_.size(); }

  uint64_t longest_stream() const {
    uint64_t longest = 0;
    for (const Part& part : parts_)
      if (part.bundle.stream) longest = std::max(longest, part.bundle.stream->size());
    return longest;
  }

  void scan(size_t index, BundleScanner& scanner) {
    Part& part = parts_[index];
    std::vector<KeptEntries> choices(why_whole_.empty() ? file_.forms.size() : 0);
    for (size_t set = 0; set < choices.size(); ++set)
      for (const BundleEntry& entry : part.bundle.entries)
        choices[set].push_back(entry.target.empty() || file_.forms[set](entry.target));
    part.thinned = scanner.scan(part.bundle, choices, part.where);
  }

  CheckedFile finish() const {
    CheckedFile checked{.whole = file_.code->compressed ? count_whole() : *file_.code};
    for (size_t set = 0; set < file_.forms.size(); ++set)
      checked.thinned.push_back(why_whole_.empty() ? thin(set) : kept_whole(why_whole_));
    return checked;
  }

 private:
  struct Part {
    Bundle bundle;
    std::string where;
    std::vector<Bundle> thinned;  // For each set of GPUs.
  };

  DeviceCode count_whole() const {
    DeviceCode code = without_bundles(*file_.code);
    for (const Part& part : parts_) count_bundle(code, part.bundle, part.where, rules_);
    return code;
  }

  Thinned thin(size_t set) const {
    Thinned thinned = file_.keeps_bundles_apart ? list_bundles(set)
                      : file_.elf != nullptr    ? pack_section(set)
                                                : pack_file(set);
    thinned.code = without_bundles(*file_.code);
    thinned.is_unchanged = true;
    for (const Part& part : parts_) {
      count_bundle(thinned.code, part.thinned[set], part.where, rules_);
      append(thinned.debug_files, part.thinned[set].debug_files);
      thinned.is_unchanged &= is_same_content(part.thinned[set].stored, part.bundle.stored);
    }
    return thinned;
  }

  Thinned list_bundles(size_t set) const {
    Thinned thinned;
    for (const Part& part : parts_) thinned.bundles.push_back(part.thinned[set]);
    return thinned;
  }

  Thinned pack_file(size_t set) const {
    // The writer checks the zip members that its input comes from. A bundle that was compressed again no
    // longer refers to its member, so that is checked here.
    check_zip_sources(file_.content);
    Content packed;
    for (const Part& part : parts_) {
      packed.append(Content::of_zeros(-packed.size() % part.bundle.alignment));
      packed.append(part.thinned[set].stored);
    }
    return {.content = packed};
  }

  Thinned pack_section(size_t set) const {
    uint64_t addresses = 0;
    for (const FatBinary::Place& place : fat_.bundles) addresses |= place.address;
    const uint64_t start = fat_.bundles.front().address;
    const uint64_t room = fat_.section->address + fat_.section->size - start;
    Thinned thinned;
    Content packed;
    for (size_t i = 0; i < parts_.size(); ++i) {
      packed.append(Content::of_zeros(-packed.size() % alignment_of(addresses)));
      for (const uint64_t slot : fat_.bundles[i].slots)
        thinned.edits.pointers.push_back({slot, start + packed.size()});
      packed.append(parts_[i].thinned[set].stored);
      packed.append(Content::of_zeros(1));  // Compilers end each bundle with a NUL.
    }
    if (packed.size() > room) return kept_whole("its bundles, compressed again, do not fit where they were");
    // HIP hands comgr a whole page from each bundle's start, however short the bundle is. So a page has to
    // stay mapped from the start of the last one.
    const uint64_t readable = std::min(room, thinned.edits.pointers.back().target - start + 4096);
    if (packed.size() < readable) packed.append(Content::of_zeros(readable - packed.size()));

    thinned.edits.ranges.push_back({start, room, std::move(packed)});
    thinned.why_whole = why_unsafe(file_.content, thinned.edits, file_.path).value_or("");
    return thinned;
  }

  const BundledFile& file_;
  const Rules& rules_;
  FatBinary fat_;
  std::vector<Part> parts_;
  std::string why_whole_;
};

// The file with the longest compressed stream goes first, since one stream cannot be shared among threads.
// Each file's bundles stay in their order, because the file may be a zip member, which is slow to read
// backwards.
std::vector<std::pair<FileThinner*, size_t>> order_of_work(std::vector<FileThinner>& thinners) {
  std::multimap<uint64_t, FileThinner*, std::greater<>> by_length;
  for (FileThinner& thinner : thinners) by_length.emplace(thinner.longest_stream(), &thinner);
  std::vector<std::pair<FileThinner*, size_t>> bundles;
  for (const auto& [length, thinner] : by_length)
    for (size_t i = 0; i < thinner->bundle_count(); ++i) bundles.emplace_back(thinner, i);
  return bundles;
}

}  // namespace

bool is_wanted(const std::string& code_target, const std::vector<std::string>& gpu_targets,
               const Rules& rules) {
  // Code for a GPU that the rules do not know may well be for one of these.
  return code_target.starts_with("unknown-") || std::ranges::any_of(gpu_targets, [&](const auto& gpu) {
           return code_runs_on(code_target, gpu, rules);
         });
}

KeepsTarget wanted_by(std::vector<std::string> gpu_targets, const Rules& rules) {
  return [&rules, gpus = std::move(gpu_targets)](const std::string& code) {
    return is_wanted(code, gpus, rules);
  };
}

std::vector<CheckedFile> check_and_thin(const std::vector<BundledFile>& files, const WriteSettings& settings,
                                        const Rules& rules) {
  std::vector<FileThinner> thinners;
  for (const BundledFile& file : files) thinners.emplace_back(file, rules);
  parallel_for(thinners.size(), [&](size_t i) { thinners[i].read_tables(); });

  BundleScanner scanner(settings, code_stripper(settings.stripping));
  const auto bundles = order_of_work(thinners);
  parallel_for(bundles.size(), [&](size_t i) { bundles[i].first->scan(bundles[i].second, scanner); });
  scanner.finish();

  std::vector<CheckedFile> checked(files.size());
  parallel_for(checked.size(), [&](size_t i) { checked[i] = thinners[i].finish(); });
  return checked;
}

}  // namespace rockpack
