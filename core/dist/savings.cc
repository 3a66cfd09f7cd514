#include "core/dist/savings.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/graph_walk.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"

namespace rockpack {
namespace {

constexpr size_t most_libraries_named = 3;

Saving debug_saving(const Package& package) {
  Saving saving{Saving::Kind::debug_information, 0, "of debug information, which --split-debug moves out"};
  for (const PackageFile& file : package.files)
    saving.bytes += (file.elf && file.elf->kind != ElfKind::other ? file.elf->debug_size : 0) +
                    (file.device_code ? file.device_code->debug_size : 0);
  return saving;
}

// The saving is the least that any user would get: all device code except that of the GPU with the most.
Saving gpu_saving(const Package& package) {
  std::map<std::string, uint64_t> by_processor;
  for (const PackageFile& file : package.files) {
    if (!file.device_code) continue;
    for (const auto& [target, bytes] : file.device_code->bytes_by_target)
      by_processor[processor_of(target)] += bytes;
  }
  uint64_t all = 0;
  uint64_t largest = 0;
  for (const auto& [processor, bytes] : by_processor) {
    all += bytes;
    largest = std::max(largest, bytes);
  }
  return {Saving::Kind::other_gpus, all - largest,
          fmt::format("of code for other GPUs than its user's, since it has {}: use --split-gpus, or name "
                      "fewer with --gpu",
                      by_processor.size())};
}

// Which file brings in which, in both directions. Files are named by their index in the package. The roots
// are the files that bring in others, and that nothing brings in.
struct Wants {
  std::vector<std::vector<size_t>> of_file;
  std::vector<std::set<size_t>> by_files;
  std::vector<size_t> roots;
};

Wants find_wants(const Package& package, const std::vector<RecordedFile>& added) {
  const size_t count = package.files.size();
  Wants wants{std::vector<std::vector<size_t>>(count), std::vector<std::set<size_t>>(count)};
  const auto add = [&](size_t user, size_t wanted) {
    if (user != wanted && wants.by_files[wanted].insert(user).second) wants.of_file[user].push_back(wanted);
  };
  const std::map<std::string, size_t> libraries = libraries_by_name(package);
  std::map<std::string_view, size_t> by_path;
  for (size_t i = 0; i < count; ++i) {
    by_path[package.files[i].archive_path] = i;
    for (const std::string& name :
         package.files[i].elf ? package.files[i].elf->needed : std::vector<std::string>())
      if (libraries.contains(name)) add(i, libraries.at(name));
  }
  for (const RecordedFile& file : added)
    if (by_path.contains(file.path) && by_path.contains(file.wanted_by))
      add(by_path[file.wanted_by], by_path[file.path]);
  for (size_t i = 0; i < count; ++i)
    if (wants.by_files[i].empty() && !wants.of_file[i].empty()) wants.roots.push_back(i);
  return wants;
}

// Finds the largest bundled libraries that only one file needs. Each counts together with all the files that
// would go with it, and a library among those is not listed again by itself.
std::vector<Saving> library_savings(const Package& package, const std::vector<RecordedFile>& added) {
  const Wants wants = find_wants(package, added);
  // An index past the last file serves as a single starting node that leads to all the roots.
  const size_t start = package.files.size();
  const auto reached_without = [&](size_t left_out) {
    const std::vector<size_t> all = reachable_from(start, [&](size_t i) {
      std::vector<size_t> next = i == start ? wants.roots : wants.of_file[i];
      std::erase(next, left_out);
      return next;
    });
    return std::set(all.begin(), all.end());
  };
  std::set<std::string_view> bundled;
  for (const RecordedFile& file : added) bundled.insert(file.path);
  const std::set<size_t> reached = reached_without(start);
  // Nothing runs on a GPU without HIP and what it needs.
  std::set<size_t> essential;
  for (const size_t i : reached) {
    if (!is_hip_runtime(file_name_of(package.files[i].archive_path))) continue;
    essential.insert(i);
    for (const size_t each : reachable_from(i, [&](size_t next) { return wants.of_file[next]; }))
      essential.insert(each);
  }
  std::multimap<uint64_t, std::pair<size_t, std::set<size_t>>, std::greater<>> by_size;
  for (const size_t library : reached) {
    const PackageFile& file = package.files[library];
    if (!file.elf || essential.contains(library) || wants.by_files[library].size() != 1 ||
        (!added.empty() && !bundled.contains(file.archive_path)))
      continue;
    std::set<size_t> freed;
    std::ranges::set_difference(reached, reached_without(library), std::inserter(freed, freed.end()));
    uint64_t bytes = 0;
    for (const size_t each : freed) bytes += package.files[each].content.size();
    by_size.emplace(bytes, std::pair(library, std::move(freed)));
  }

  std::vector<Saving> savings;
  std::set<size_t> counted;
  for (const auto& [bytes, found] : by_size) {
    const auto& [library, freed] = found;
    if (counted.contains(library) || savings.size() == most_libraries_named) continue;
    counted.insert(freed.begin(), freed.end());
    savings.push_back(
        {Saving::Kind::library, bytes,
         fmt::format("for {}{}, which only {} needs", file_name_of(package.files[library].archive_path),
                     freed.size() > 1 ? " and what it brings" : "",
                     file_name_of(package.files[*wants.by_files[library].begin()].archive_path))});
  }
  return savings;
}

}  // namespace

std::vector<Saving> find_savings(const Package& package, const std::vector<RecordedFile>& added) {
  std::vector<Saving> savings = library_savings(package, added);
  savings.insert(savings.begin(), {debug_saving(package), gpu_saving(package)});
  const uint64_t least = package.installed_size() / 50;
  std::erase_if(savings, [&](const Saving& saving) { return saving.bytes <= least; });
  std::ranges::stable_sort(savings, std::greater(), &Saving::bytes);
  return savings;
}

std::string to_string(const Saving& saving) { return format_size(saving.bytes) + " " + saving.advice; }

}  // namespace rockpack
