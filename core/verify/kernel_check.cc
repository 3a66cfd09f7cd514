// The `kernels` check. A HIP compiler reads each source once in the host pass and once for each GPU. If the
// passes see different code, as when a wave size goes into a template, the host code registers a kernel that
// one GPU's code lacks, and its first launch there aborts. So each kernel and device variable that the
// package registered as it loaded is looked up in the code for each of its GPUs.
#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

#include "base/digest.h"
#include "base/interrupt.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/rocm/device_code.h"
#include "core/rocm/fat_binary.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"
#include "core/verify/load_checks.h"
#include "core/verify/stand_in.h"
#include "formats/cache_folder.h"
#include "formats/kpack.h"
#include "formats/split_code.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr size_t most_names_shown = 4;
constexpr size_t longest_symbol_shown = 300;
// The offset, within a wrapper, of its pointer to the bundle.
constexpr uint64_t pointer_offset = 8;

// One bundle of one file.
struct Unit {
  const PackageFile* file = nullptr;
  const RegisteredNames* names = nullptr;
  std::optional<FatBinary::Place> place;  // None if its code is in kpack archives.
  uint64_t kpack_index = 0;

  // These have one element for each of the checker's targets.
  std::vector<size_t> found;  // How many kernels were found. Variables are not counted.
  std::vector<std::vector<std::string>> lacking;
  std::vector<bool> has_code;
};

// The names that a code object exports, each with a NUL after it. SPIR-V has none to read: it is compiled on
// the user's machine, and has no ELF symbols.
std::optional<std::string> exported_names(const Content& code, const Unit& unit) {
  const std::string where = "the device code of " + unit.file->archive_path;
  const auto exports = is_elf(code) ? read_device_exports(code, where) : std::nullopt;
  if (!exports) return std::nullopt;
  std::string names;
  for (const DynamicSymbol& symbol : *exports) names.append(symbol.name).push_back('\0');
  return names;
}

class KernelChecker {
 public:
  explicit KernelChecker(const Workspace& workspace)
      : workspace_(workspace),
        rules_(workspace.rules()),
        targets_(workspace.described->wanted_targets()),
        cache_(workspace.context.cache) {}

  Check run(const Registrations& registered) {
    Check check{.id = {CheckKind::kernels}, .level = Level::load};
    for (const PackageFile& file : workspace_.package().files)
      if (file.elf && file.device_code) add_units(file, registered);
    try {
      parallel_for(units_.size(), [&](size_t i) { read_bundle_of(units_[i]); });
      read_archives();
    } catch (const Error& error) {
      throw_if_interrupted();
      fail(check, {.message = error.what()});
    }
    check.summary = check.outcome == Outcome::passed ? counts() : check.summary;
    for (auto unit = units_.begin(); unit != units_.end();) {
      const auto end =
          std::find_if(unit, units_.end(), [&](const Unit& next) { return next.file != unit->file; });
      judge({unit, end}, check);
      unit = end;
    }
    return check;
  }

 private:
  void add_units(const PackageFile& file, const Registrations& registered) {
    const fs::path path = workspace_.prefix / file.install_path;
    std::map<uint64_t, FatBinary::Place> places;
    for (const FatBinary::Place& place : find_fat_binary(file.content, *file.elf, file.archive_path).bundles)
      for (const uint64_t slot : place.slots) places.emplace(slot - pointer_offset, place);
    for (auto each = registered.lower_bound({path}); each != registered.end() && each->first.file == path;
         ++each) {
      Unit unit{.file = &file, .names = &each->second, .kpack_index = each->first.kpack_index};
      if (places.contains(each->first.wrapper)) unit.place = places.at(each->first.wrapper);
      unit.found.resize(targets_.size());
      unit.lacking.resize(targets_.size());
      unit.has_code.resize(targets_.size());
      if (unit.place || !file.device_code->kpack_keys.empty()) units_.push_back(std::move(unit));
    }
  }

  // Looks the unit's names up in the exports of one code object, which serves `targets`.
  static void compare(Unit& unit, const std::optional<std::string>& exports,
                      const std::vector<size_t>& targets) {
    for (const size_t target : targets) unit.has_code[target] = true;
    if (!exports) return;
    std::unordered_set<std::string_view> defined;
    for (size_t at = 0; at < exports->size(); at = exports->find('\0', at) + 1)
      defined.insert(&(*exports)[at]);
    // HIP launches a kernel through its descriptor, the symbol NAME.kd. Code objects of version 2 have no
    // descriptors, so there the plain name is looked up.
    const bool has_descriptors = defined.empty() || std::ranges::any_of(defined, [](std::string_view name) {
                                   return name.ends_with(".kd");
                                 });
    std::vector<std::string> lacking;
    for (const std::string& name : unit.names->kernels)
      if (!defined.contains(has_descriptors ? name + ".kd" : name)) lacking.push_back(name);
    const size_t found = unit.names->kernels.size() - lacking.size();
    std::ranges::copy_if(unit.names->variables, std::back_inserter(lacking),
                         [&](const std::string& name) { return !defined.contains(name); });
    for (const size_t target : targets) {
      unit.found[target] = found;
      unit.lacking[target] = lacking;
    }
  }

  // Reaching the symbols in a large compressed bundle is slow, so the cache keeps them by the bundle's
  // digest.
  std::optional<std::string> exports_of(const Bundle& bundle, const BundleEntry& entry, const Unit& unit) {
    constexpr uint64_t least_cached_size = uint64_t{1} << 16;
    if (!bundle.compression || bundle.stored.size() < least_cached_size || !cache_.is_used())
      return exported_names(entry.payload, unit);
    const std::string subject = "exports " + sha256(bundle.stored) + entry.id;
    std::optional<std::string> names = cache_.read_note(subject);
    if (names) return names;
    names = exported_names(entry.payload, unit);
    if (names) cache_.write_note(subject, *names);
    return names;
  }

  // The entries are read in their order, since a compressed bundle is one stream.
  void read_bundle_of(Unit& unit) {
    if (!unit.place) return;
    const std::optional<BundleReference> reference = read_bundle_reference(unit.place->bytes);
    const std::vector<Bundle> parts = reference
                                          ? parts_of(reference->number, *unit.file)
                                          : std::vector{read_bundle(unit.place->bytes, unit.place->where)};
    std::map<std::pair<const Bundle*, const BundleEntry*>, std::vector<size_t>> targets_by_entry;
    for (size_t i = 0; i < targets_.size(); ++i)
      if (const auto found = entry_for(parts, stand_in_target(targets_[i], rules_), rules_); found.second)
        targets_by_entry[found].push_back(i);
    for (const auto& [found, targets] : targets_by_entry)
      compare(unit, exports_of(*found.first, *found.second, unit), targets);
  }

  void read_archives() {
    std::map<std::string, Unit*> by_key;
    for (Unit& unit : units_) {
      if (unit.place) continue;
      const std::string name = kernel_name_of(unit.file->device_code->kpack_keys.front());
      by_key[kpack_key(name, unit.kpack_index)] = &unit;
    }
    for (const Installation& package : workspace_.installed.packages)
      for (const PackageFile& file : package.files)
        if (!by_key.empty() && file.device_code && file.device_code->kind == DeviceCode::Kind::kpack_archive)
          read_archive(file, by_key);
  }

  void read_archive(const PackageFile& archive, const std::map<std::string, Unit*>& by_key) const {
    std::vector<std::pair<Unit*, std::vector<size_t>>> wanted;
    const auto is_wanted = [&](const std::string& key, const std::string& code_target) {
      std::vector<size_t> targets;
      for (size_t i = 0; i < targets_.size(); ++i)
        if (code_runs_on(code_target, stand_in_target(targets_[i], rules_), rules_)) targets.push_back(i);
      if (!by_key.contains(key) || targets.empty()) return false;
      wanted.emplace_back(by_key.at(key), targets);
      return true;
    };
    const std::vector<Content> code = unpack_kpack(archive.content, is_wanted, archive.archive_path);
    for (size_t i = 0; i < code.size(); ++i) {
      const auto& [unit, targets] = wanted.at(i);
      compare(*unit, exported_names(code[i], *unit), targets);
    }
  }

  std::string counts() const {
    std::map<size_t, std::vector<std::string>> targets_by_count;
    for (size_t i = 0; i < targets_.size(); ++i) {
      size_t count = 0;
      for (const Unit& unit : units_) count += unit.found[i];
      targets_by_count[count].push_back(targets_[i]);
    }
    std::vector<std::string> parts;
    for (const auto& [count, targets] : targets_by_count)
      parts.push_back(
          fmt::format("{} for {}{}", count, targets.size() > 1 ? "each of " : "", join(targets, ", ")));
    return parts.empty() ? "it is for no AMD GPU" : join(parts, "; ");
  }

  // The names that one file lacks for a target and may not lack. A bundle with no code at all for the GPU is
  // normally left to the `coverage` check. But that lets a library pass whose rule says `partial`, such as
  // MIOpen, since only the registrations show what a missing bundle held. In such a library, a bundle with
  // Composable Kernel's kernels may lack a GPU, and no other may.
  //
  // ROCm's own libraries may also lack a few kernels that only some GPUs can have, such as those for 8-bit
  // floats.
  std::vector<std::string> lacking_in(std::span<const Unit> units, size_t target) const {
    const PackageFile& file = *units.front().file;
    const std::string& gpu = targets_[target];
    const CoverageRow row{.name = file.install_path, .bytes_by_target = {{gpu, 1}}};
    if (waiver_for_hole(row, gpu, workspace_.terms())) return {};
    const bool is_partial =
        rule_for_library(file_name_of(file.install_path), rules_).partial &&
        !is_left_out_on_purpose({.name = row.name}, gpu, rules_) &&
        !files_without_code(gpu, workspace_).contains(workspace_.prefix / file.install_path);
    const auto may_lack = [](const std::string& name) {
      return matches_any_glob(rocm_layout().partial_kernels, name);
    };
    std::vector<std::string> lacking;
    for (const Unit& unit : units) {
      if (is_partial && std::ranges::any_of(unit.names->kernels, may_lack)) continue;
      append(lacking, unit.lacking[target]);
      if (is_partial && !unit.has_code[target])
        lacking.insert(lacking.end(), unit.names->kernels.begin(), unit.names->kernels.end());
    }
    if (is_rocm_library(file_name_of(file.install_path), rules_))
      std::erase_if(lacking, [](const std::string& name) {
        return matches_any_glob(rocm_layout().rocm_optional_kernels, name);
      });
    return lacking;
  }

  void judge(std::span<const Unit> units, Check& check) const {
    std::map<std::vector<std::string>, std::vector<std::string>> targets_by_lack;
    for (size_t i = 0; i < targets_.size(); ++i)
      if (const std::vector<std::string> lacking = lacking_in(units, i); !lacking.empty())
        targets_by_lack[lacking].push_back(targets_[i]);
    const std::string name = unhashed_name(file_name_of(units.front().file->install_path));
    const auto shown = [](const std::string& symbol) {
      return demangle(symbol).substr(0, longest_symbol_shown);
    };
    for (const auto& [lacking, targets] : targets_by_lack) {
      Diagnostic finding{
          .message = fmt::format("{} registers {}, which its code for {} lacks", name, shown(lacking.front()),
                                 join(targets, ", ")),
          .help = fmt::format(
              "compile every source for each GPU, and let no macro of the device pass, such as the wave "
              "size, "
              "choose which kernels there are; if they are never used there, say why under `verify: "
              "waive_coverage:`, with `library: {}` and `partial: true`",
              name)};
      std::vector<std::string> others = first_few({lacking.begin() + 1, lacking.end()}, most_names_shown);
      for (const std::string& other : others)
        finding.notes.push_back(other.starts_with("and ") ? other : "it lacks " + shown(other) + " too");
      fail(check, std::move(finding));
    }
  }

  const Workspace& workspace_;
  const Rules& rules_;
  std::vector<std::string> targets_;
  CacheFolder cache_;
  std::vector<Unit> units_;  // Those of one file lie together.
};

}  // namespace

Check check_kernels(const Registrations& registered, const Workspace& workspace) {
  const Stopwatch stopwatch;
  Check check = KernelChecker(workspace).run(registered);
  check.seconds = stopwatch.seconds();
  return check;
}

}  // namespace rockpack
