#include "core/verify/library_loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/rocm/libraries.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr const char* math_library = "libm.so.6";

}  // namespace

std::string missing_symbol(const std::string& error) {
  constexpr std::string_view before = "undefined symbol: ";
  const size_t at = error.find(before);
  if (at == error.npos) return "";
  const std::string rest = error.substr(at + before.size());
  return rest.substr(0, rest.find_first_of(", \n"));
}

std::string missing_library(const std::string& error) {
  const size_t end = error.find(": cannot open shared object file");
  if (end == error.npos) return "";
  const std::string head = error.substr(0, end);
  return head.substr(head.find_last_of(" \n") + 1);
}

std::string missing_module(const std::string& error) {
  constexpr std::string_view before = "No module named ";
  const size_t at = error.rfind(before);
  const std::vector<std::string> words =
      at == error.npos ? std::vector<std::string>() : split(error.substr(at + before.size()), "'\" ;\r\n");
  return words.empty() ? "" : words.front();
}

std::vector<std::string> absent_behind(const std::string& error, const Workspace& workspace) {
  const SimulatedInstall& described = *workspace.described;
  if (const std::string module = missing_module(error); !module.empty())
    return described.could_install(workspace.package().site_packages + "/" + replace_all(module, ".", "/"));
  // A name with a hash is that of a library that was bundled.
  const std::string library = missing_library(error);
  return library.empty() || unhashed_name(library) != library ? std::vector<std::string>()
                                                              : described.dependencies.absent;
}

std::string describe_step(const ProbeStep& step, const Workspace& workspace) {
  return (step.verb == "import" ? "importing " : "loading ") + workspace.without_prefix(step.subject);
}

LibraryLoader::LibraryLoader(Workspace& workspace, Prober prober, Variables variables, Check& check,
                             Mappings& mappings)
    : workspace_(workspace),
      prober_(prober),
      variables_(std::move(variables)),
      check_(check),
      mappings_(mappings) {}

fs::path LibraryLoader::provider_for(const std::string& error) {
  const std::string lacking = missing_symbol(error) + missing_library(error);
  if (lacking.empty()) return {};
  if (providers_.empty()) {
    // Nearly every program has these parts of glibc loaded, and its plugins count on that. The probe has not.
    for (const char* name : {math_library, "libpthread.so.0", "librt.so.1", "libutil.so.1"}) {
      const fs::path path = find_system_library(name);
      if (path.empty()) continue;
      for (const DynamicSymbol& symbol : read_symbols(Content::of_file(path), name).exports)
        providers_.emplace(symbol.name, path);
    }
    for (const Installation& package : workspace_.installed.packages) {
      for (const PackageFile& file : package.files) {
        if (!file.elf || !file.elf->is_dynamic() || !same_architecture(*file.elf, *own_elf())) continue;
        const fs::path path = workspace_.prefix / file.install_path;
        for (const std::string& name : {path.filename().string(), file.elf->soname})
          providers_.emplace(name, path);
        for (const DynamicSymbol& symbol : read_symbols(file.content, file.archive_path).exports)
          providers_.emplace(symbol.name, path);
      }
    }
    for (const fs::path& file : workspace_.linked.files()) providers_.emplace(file.filename(), file);
  }
  const auto found = providers_.find(lacking);
  return found == providers_.end() ? fs::path() : found->second;
}

// Any program in C++ has it.
void LibraryLoader::warn_unless_a_program_has_libm(const ProbeStep& step, const std::string& error) {
  if (prober_ == Prober::python) return;
  for (const Installation& package : workspace_.installed.packages) {
    for (const PackageFile& file : package.files) {
      if (!file.elf || file.elf->kind != ElfKind::executable) continue;
      for (const std::string& name : file.elf->needed)
        if (name == math_library || name.starts_with("libstdc++")) return;
    }
  }
  check_.findings.push_back(
      {.message =
           fmt::format("{} works only in a program that has libm, and none of the package links to that",
                       describe_step(step, workspace_)),
       .notes = {"it uses " + missing_symbol(error)},
       .help = "link it with -lm",
       .severity = Severity::warning});
}

// A module in an import cycle may work only if a Python module of that cycle comes first, as it does for
// users.
bool LibraryLoader::imports_through_cycle(const ProbeStep& step, const std::string& error) {
  constexpr std::string_view before = "; the cycle passes through ";
  const size_t at = error.rfind(before);
  if (step.verb != "import" || at == error.npos) return false;
  for (const std::string& first : split(error.substr(at + before.size()), " ")) {
    const ProbeRun run = run_probe(workspace_, prober_, {{"import", first}, step}, variables_);
    if (!run.ended_well || run.errors.at(0) || run.errors.at(1)) continue;
    mappings_.add(run);
    return true;
  }
  return false;
}

bool LibraryLoader::handle_failure(ProbeStep& step, const std::string& error, size_t parents_in_run,
                                   bool alone) {
  if (step.verb == "open" && workspace_.terms().allows_symbol(missing_symbol(error))) {
    step.verb = "lazy";
    return false;
  }
  if (imports_through_cycle(step, error)) return true;
  // An import loads its real parents by itself.
  if (const fs::path provider = step.verb == "import" ? fs::path() : provider_for(error); !provider.empty()) {
    // It is a plugin of that program, and nothing else can load it.
    if (read_elf(Content::of_file(provider), provider).kind == ElfKind::executable) return true;
    const size_t place =
        std::ranges::find(parents_, provider.string(), &ProbeStep::subject) - parents_.begin();
    if (place == parents_.size()) {
      parents_.push_back({"share", provider});
      if (provider.filename() == math_library) warn_unless_a_program_has_libm(step, error);
    }
    if (place >= parents_in_run) return false;
  }
  const bool others_may_matter = !alone && missing_symbol(error).empty() && missing_library(error).empty() &&
                                 std::ranges::count(failures_, error, &LoadFailure::error) == 0;
  if (others_may_matter) {
    load({step});
  } else {
    failures_.push_back({step, error});
  }
  return true;
}

void LibraryLoader::stop(const std::string& doing, const ProbeRun& run) {
  fail_by_ending(check_, doing, run.result, workspace_);
  check_.log = run.log;
  stopped_ = true;
}

void LibraryLoader::load(std::vector<ProbeStep> pending) {
  while (!pending.empty() && !stopped_) {
    // The parent that was found last may be what an earlier one lacked.
    std::vector<ProbeStep> steps(parents_.rbegin(), parents_.rend());
    const size_t parent_count = steps.size();
    const bool alone = pending.size() == 1;
    steps.insert(steps.end(), pending.begin(), pending.end());
    const ProbeRun run = run_probe(workspace_, prober_, steps, variables_);
    mappings_.add(run);
    if (!run.log.empty()) check_.log = run.log;

    const size_t ended = std::min(run.errors.size(), steps.size());
    if (!run.ended_well && ended == steps.size()) return stop("after all was loaded, the process", run);
    if (!run.ended_well && (alone || run.result.timed_out || ended < parent_count))
      return stop(describe_step(steps[ended], workspace_), run);

    std::vector<ProbeStep> together;
    pending.clear();
    for (size_t i = 0; i < steps.size(); ++i) {
      if (i < ended && !run.errors[i]) {
        together.push_back(steps[i]);
      } else if (i < parent_count) {
        continue;
      } else if (i == ended) {
        load({steps[i]});
      } else if (i > ended || !handle_failure(steps[i], *run.errors[i], parent_count, alone)) {
        pending.push_back(steps[i]);
      }
    }
    // A process that crashed reported no mappings, so its files are loaded again.
    if (!run.ended_well)
      std::ranges::copy_if(together, std::back_inserter(pending),
                           [](const ProbeStep& step) { return step.verb != "share"; });
    if (run.ended_well && together.size() > loaded_.size()) loaded_ = together;
  }
}

}  // namespace rockpack
