#include "core/verify/library_loader.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr const char* math_library = "libm.so.6";

class LibraryLoader {
 public:
  LibraryLoader(Workspace& workspace, Prober prober, const Device& device)
      : workspace_(workspace), prober_(prober), device_(device) {}

  void load(std::vector<ProbeStep> pending);

  Loaded result;

 private:
  ProbeRun run_steps(std::vector<ProbeStep> steps);
  fs::path provider_for(const std::string& error);
  void warn_unless_a_program_has_libm(const ProbeStep& step, const std::string& error);
  bool imports_through_cycle(const ProbeStep& step, const std::string& error);
  // Returns false if the step should be tried again with the others.
  bool handle_failure(ProbeStep& step, const ProbeRun& run, const std::string& error, size_t parents_in_run,
                      bool alone);
  void find_crash_at_exit(const std::vector<ProbeStep>& steps, const ProbeRun& run);
  void stop(const std::string& doing, const ProbeRun& run);

  Workspace& workspace_;
  Prober prober_;
  const Device& device_;
  std::vector<ProbeStep> parents_;
  std::map<std::string, fs::path> providers_;  // By symbol or library name. Filled on first use.
  std::set<std::string> float_modes_;
  bool stopped_ = false;
};

ProbeRun LibraryLoader::run_steps(std::vector<ProbeStep> steps) {
  Enclosure enclosure = device_.enclosure;
  if (prober_ == Prober::probe) steps.push_back({"exit"});
  if (prober_ != Prober::probe) enclosure.variables["HOME"] = new_home(workspace_);
  ProbeRun run = run_probe(workspace_, prober_, steps, device_.variables, enclosure);
  // Python goes on after a line of a .pth file has failed, and its users see that at every start.
  if (const size_t at = run.result.errors.find("Error processing line");
      prober_ == Prober::python && at != std::string::npos)
    for (const PackageFile& file : workspace_.package().files)
      if (file.install_path.ends_with(".pth") && result.check.outcome == Outcome::passed &&
          run.result.errors.find(file.install_path + ":", at) != std::string::npos)
        fail(result.check, {.message = file.archive_path + " fails whenever Python starts",
                            .notes = last_output(run.result, workspace_)});
  result.mappings.add(run);
  result.registered.merge(run.registered);
  if (!run.log.empty() && !stopped_) result.check.log = run.log;
  for (const ProbeStep& step : steps) {
    if (!run.float_modes.contains(step.subject) || !float_modes_.insert(step.subject).second) continue;
    result.check.findings.push_back(
        {.message = describe_step(step, workspace_) + " changes the floating-point mode of the whole process",
         .notes = {run.float_modes.at(step.subject) + ", in every other library too"},
         .help = "link it and its libraries without -ffast-math, -Ofast and -mpc64",
         .severity = Severity::warning});
  }
  return run;
}

// The file that has the symbol or the library which the error says is missing; empty if none has.
fs::path LibraryLoader::provider_for(const std::string& error) {
  const std::string lacking = missing_symbol(error) + missing_library(error);
  if (lacking.empty()) return {};
  if (providers_.empty()) {
    // Nearly every program has these parts of glibc loaded, and plugins rely on that. The probe does not have
    // them.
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

// A library that uses libm without linking to it works only in a program that has libm. Any C++ program has
// it, through libstdc++, and so has Python.
void LibraryLoader::warn_unless_a_program_has_libm(const ProbeStep& step, const std::string& error) {
  if (prober_ == Prober::python) return;
  for (const Installation& package : workspace_.installed.packages) {
    for (const PackageFile& file : package.files) {
      if (!file.elf || file.elf->kind != ElfKind::executable) continue;
      for (const std::string& name : file.elf->needed)
        if (name == math_library || name.starts_with("libstdc++")) return;
    }
  }
  result.check.findings.push_back(
      {.message =
           fmt::format("{} works only in a program that has libm, and none of the package links to that",
                       describe_step(step, workspace_)),
       .notes = {"it uses " + missing_symbol(error)},
       .help = "link it with -lm",
       .severity = Severity::warning});
}

// A module in a circular import may work only if another module of the cycle is imported first, as it is for
// users. import_modules.py adds the names of those modules to the error, and each is tried.
bool LibraryLoader::imports_through_cycle(const ProbeStep& step, const std::string& error) {
  constexpr std::string_view before = "; the cycle passes through ";
  const size_t at = error.rfind(before);
  if (step.file.empty() || at == error.npos) return false;
  for (const std::string& first : split(error.substr(at + before.size()), " ")) {
    const ProbeRun run = run_steps({{"import", first}, step});
    if (run.ended_well && !run.errors.at(0) && !run.errors.at(1)) return true;
  }
  return false;
}

bool LibraryLoader::handle_failure(ProbeStep& step, const ProbeRun& run, const std::string& error,
                                   size_t parents_in_run, bool alone) {
  if (step.verb == "open" && workspace_.terms().allows_symbol(missing_symbol(error))) {
    step.verb = "lazy";
    return false;
  }
  if (imports_through_cycle(step, error)) return true;
  // An import loads its real parents by itself.
  if (const fs::path provider = step.is_pythons() ? fs::path() : provider_for(error); !provider.empty()) {
    // The file is a plugin of that program, and nothing else can load it, so this is no failure.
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
                                 std::ranges::count(result.failures, error, &LoadFailure::error) == 0;
  if (others_may_matter) {
    load({step});
  } else {
    result.failures.push_back({step, error, refusals_in(run)});
  }
  return true;
}

void LibraryLoader::stop(const std::string& doing, const ProbeRun& run) {
  fail_by_ending(result.check, doing, run, workspace_);
  result.check.log = run.log;
  stopped_ = true;
}

// Bisects the steps to find the library that crashes the process at exit. Libraries may clash only because
// all of them are in one process, which is not how users have them. So a crash counts only if a single
// library causes it.
void LibraryLoader::find_crash_at_exit(const std::vector<ProbeStep>& steps, const ProbeRun& run) {
  if (steps.size() == 1)
    return stop("after " + describe_step(steps.front(), workspace_) + ", the process's exit", run);
  const auto middle = steps.begin() + std::ssize(steps) / 2;
  for (const Start& half : {Start(steps.begin(), middle), Start(middle, steps.end())}) {
    if (stopped_ || half.empty()) continue;
    Start with_parents(parents_.rbegin(), parents_.rend());
    append(with_parents, half);
    if (const ProbeRun again = run_steps(with_parents); !again.ended_well) find_crash_at_exit(half, again);
  }
}

void LibraryLoader::load(std::vector<ProbeStep> pending) {
  while (!pending.empty() && !stopped_) {
    // The parents are loaded newest first, since the one that was found last may be what an earlier one
    // lacked.
    std::vector<ProbeStep> steps(parents_.rbegin(), parents_.rend());
    const size_t parent_count = steps.size();
    const bool alone = pending.size() == 1;
    steps.insert(steps.end(), pending.begin(), pending.end());
    ProbeRun run = run_steps(steps);

    const size_t ended = std::min(run.errors.size(), steps.size());
    if (!run.ended_well && ended == steps.size()) {
      if (prober_ != Prober::probe || run.result.timed_out)
        return stop("after " + describe_step(pending.front(), workspace_) + ", the process's exit", run);
      find_crash_at_exit(pending, run);
      run.ended_well = true;
    }
    // If a library or a symbol version is missing, the dynamic loader gives up before any code of the probe
    // has run. The only trace is its message on stderr.
    constexpr int loader_status = 127;
    if (const std::vector<std::string> said = split(run.result.errors, "\n");
        prober_ == Prober::program && !run.has_started && !said.empty() &&
        (run.result.exit_status == loader_status || said.back().find(": version `") != std::string::npos))
      return result.failures.push_back({steps.front(), said.back()});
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
      } else if (i > ended || !handle_failure(steps[i], run, *run.errors[i], parent_count, alone)) {
        pending.push_back(steps[i]);
      }
    }
    // A process that crashed reported no mappings, so its files are loaded again.
    if (!run.ended_well)
      std::ranges::copy_if(together, std::back_inserter(pending),
                           [](const ProbeStep& step) { return step.verb != "share"; });
    if (run.ended_well && together.size() > result.together.size()) result.together = together;
  }
}

}  // namespace

Loaded load_all(const Start& steps, Prober prober, const Device& device, Workspace& workspace) {
  LibraryLoader loader(workspace, prober, device);
  loader.load(steps);
  return std::move(loader.result);
}

}  // namespace rockpack
