#include "core/verify/load_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/gpus.h"
#include "core/rocm/layout.h"
#include "core/verify/library_loader.h"
#include "core/verify/stand_in.h"

namespace rockpack {
namespace {

class LoadChecker {
 public:
  LoadChecker(Loadable loadable, Device device, Workspace& workspace)
      : loadable_(std::move(loadable)), device_(std::move(device)), workspace_(workspace) {
    const auto has_kernels = [](const PackageFile& file) { return file.elf && file.device_code; };
    device_.enclosure.notes_kernels = !workspace.described->subject.lacks_device_packages() &&
                                      std::ranges::any_of(workspace.package().files, has_kernels);
  }

  LoadReport run() {
    check_libraries();
    if (is_failure(report_.checks.front().outcome)) return report_;
    const bool has_imports =
        !loadable_.imports.empty() || !loadable_.unimportable.empty() || !for_python_.empty();
    report_.was_isolated = has_imports || !loadable_.programs.empty();
    if (report_.was_isolated) device_.enclosure.reach = reach_of_user(workspace_, Level::load);
    if (has_imports) check_imports();
    if (!loadable_.programs.empty()) check_programs();
    if (!mappings_.files.empty())
      report_.checks.push_back(check_mappings(workspace_, mappings_, Level::load));
    if (device_.enclosure.notes_kernels) add_kernel_check();
    report_.mapped = mappings_.files;
    return report_;
  }

 private:
  // A file that this machine could not load has registered no kernels, so the check is then incomplete, and
  // counts as not run.
  void add_kernel_check() {
    const auto skipped = std::ranges::find(report_.checks, Outcome::not_run, &Check::outcome);
    const auto is_unseen = [&](const PackageFile& file) {
      const fs::path path = workspace_.prefix / file.install_path;
      const auto found = registered_.lower_bound({path});
      return file.elf && file.elf->is_dynamic() && file.device_code &&
             (found == registered_.end() || found->first.file != path);
    };
    const auto unseen = std::ranges::find_if(workspace_.package().files, is_unseen);
    const bool is_incomplete = skipped != report_.checks.end() && unseen != workspace_.package().files.end();
    if (registered_.empty() && !is_incomplete) return;
    Check check = check_kernels(registered_, workspace_);
    if (is_incomplete) skip(check, unseen->archive_path + " was not loaded");
    report_.checks.push_back(check);
  }

  // Loads each start in parallel, and collects the findings, mappings and registrations. The steps that
  // failed are left for the caller to judge.
  std::vector<Loaded> load_each(const std::vector<Start>& starts, Prober prober, Check& check) {
    std::vector<Loaded> all(starts.size());
    run_side_by_side(all.size(),
                     [&](size_t i) { all[i] = load_all(starts[i], prober, device_, workspace_); });
    for (Loaded& loaded : all) {
      for (const Diagnostic& finding : loaded.check.findings) {
        if (finding.severity == Severity::error)
          fail(check, finding, loaded.check.outcome);
        else
          check.findings.push_back(finding);
      }
      if (!loaded.check.log.empty() &&
          (check.log.empty() || !loaded.failures.empty() || is_failure(loaded.check.outcome)))
        check.log = loaded.check.log;
      mappings_.files.merge(loaded.mappings.files);
      mappings_.preloaded.merge(loaded.mappings.preloaded);
      registered_.merge(loaded.registered);
    }
    return all;
  }

  void check_libraries() {
    const Stopwatch stopwatch;
    Check check =
        device_.new_check({CheckKind::libraries_load}, fmt::format("{} in all", loadable_.libraries.size()));
    if (loadable_.libraries.empty() && loadable_.waived.empty()) check.summary = "it has none";
    if (!loadable_.optional.empty())
      check.summary += "; optional, and skipped: " + join(loadable_.optional, ", ");
    if (!loadable_.waived.empty()) check.summary += "; waived: " + join(loadable_.waived, ", ");
    if (const std::string& foreign = loadable_.foreign_architecture;
        !foreign.empty() && workspace_.package().platform.architecture == foreign)
      skip(check,
           fmt::format("it is for {}, and this machine is {}", foreign, architecture_name(*own_elf())));

    Loaded loaded = std::move(load_each({loadable_.libraries}, Prober::probe, check).front());
    // A library that lacks a symbol or another library here may be meant for Python's process. It gets
    // another try there, after the imports.
    std::erase_if(loaded.failures, [&](const LoadFailure& failure) {
      const bool lacks = !missing_symbol(failure.error).empty() || !missing_library(failure.error).empty();
      if (!wants_python(failure.error) && (!lacks || !loadable_.has_extension_modules)) return false;
      for_python_.push_back(failure.step);
      return true;
    });
    judge_failures(loaded.failures, workspace_, check);
    report_.libraries = loaded.together;
    check.seconds = stopwatch.seconds();
    report_.checks.push_back(check);
  }

  // Reports the modules that have no file for this Python. If the package is for this one Python, nobody can
  // import them, which is a failure. Otherwise they may be for another Python, and the check is not run.
  void report_unimportable(Check& check) const {
    for (const auto& [module, file] : loadable_.unimportable) {
      const std::string message = fmt::format("Python {} cannot import {} from {}",
                                              to_string(workspace_.python()->version), module, file);
      if (workspace_.package().python.kind != PythonAbi::Kind::exact) {
        skip(check, message + "; name the Python that it is for with --python");
        continue;
      }
      fail(check,
           {.message = message,
            .notes = {"it takes files that end in " + join(workspace_.python()->module_suffixes, ", ")},
            .help = "build the module for the Python that the package is for, or leave it out with `omit:`"});
    }
  }

  // Whether the error is about a module or a library that is waived, or that report_unimportable() has
  // already reported.
  bool is_accounted_for(const LoadFailure& failure) const {
    return loadable_.unimportable.contains(missing_module(failure.error)) ||
           std::ranges::any_of(loadable_.waived_names, [&](const std::string& name) {
             return failure.error.find(name) != std::string::npos;
           });
  }

  // Whether an extension module failed only for lack of a module that one of the package's extras brings. It
  // is then loaded as a plain library instead. The top-level package gets no such allowance.
  bool lacks_an_extra(const LoadFailure& failure, const Start& start) const {
    const std::string& top = start.front().subject;
    const std::string lacking = missing_module(failure.error);
    return !failure.step.file.empty() && failure.step.subject != top && !lacking.empty() &&
           !lacking.starts_with(top + ".") && is_for_an_extra(lacking, workspace_);
  }

  void import_all(Check& check) {
    std::vector<Start> starts = loadable_.imports;
    if (!for_python_.empty()) {
      if (starts.size() != 1) starts.emplace_back();
      for (size_t i = 0; i + 1 < starts.size(); ++i) append(starts.back(), starts[i]);
      append(starts.back(), for_python_);
    }
    std::vector<Loaded> all = load_each(starts, Prober::python, check);
    std::vector<LoadFailure> failures;
    Start optional;
    for (size_t i = 0; i < all.size(); ++i) {
      for (const LoadFailure& failure : all[i].failures) {
        if (lacks_an_extra(failure, starts[i])) {
          optional.push_back({"open", failure.step.file});
          if (check.outcome == Outcome::passed)
            check.summary += fmt::format("; {} was only loaded, since an extra brings its {}",
                                         failure.step.subject, missing_module(failure.error));
        } else if (!is_accounted_for(failure)) {
          failures.push_back(failure);
        }
        // Nothing in a package imports if the package does not.
        if (failure.step.subject == starts[i].front().subject && failure.step.verb == "import") break;
      }
      if (i < loadable_.imports.size() && !all[i].together.empty() && starts[i].front().verb != "script")
        report_.imports.push_back(all[i].together);
    }
    append(failures, load_each({optional}, Prober::python, check).front().failures);
    judge_failures(failures, workspace_, check);
  }

  void check_imports() {
    const Stopwatch stopwatch;
    Check check = device_.new_check({CheckKind::imports}, "");
    if (workspace_.python() == nullptr) {
      skip(check, workspace_.interpreter.why_not);
    } else {
      size_t count = 0;
      for (const Start& start : loadable_.imports) count += start.size();
      check.summary = fmt::format("{} in all, on Python {}", count, to_string(workspace_.python()->version));
      report_unimportable(check);
      import_all(check);
    }
    check.seconds = stopwatch.seconds();
    report_.checks.push_back(check);
  }

  void check_programs() {
    const Stopwatch stopwatch;
    Check check = device_.new_check({CheckKind::programs},
                                    fmt::format("{} started, and not run", loadable_.programs.size()));
    std::vector<LoadFailure> failures;
    for (const Loaded& loaded : load_each(loadable_.programs, Prober::program, check)) {
      append(failures, loaded.failures);
      if (!loaded.together.empty()) report_.programs.push_back(loaded.together);
    }
    judge_failures(failures, workspace_, check);
    check.seconds = stopwatch.seconds();
    report_.checks.push_back(check);
  }

  const Loadable loadable_;
  Device device_;
  Workspace& workspace_;
  Start for_python_;
  Mappings mappings_;
  Registrations registered_;
  LoadReport report_;
};

// Whether the check runs the package's code. The other two only judge what was loaded, so they cannot fail
// for want of a GPU.
bool is_of_loading(const Check& check) {
  return check.id.kind != CheckKind::mappings && check.id.kind != CheckKind::kernels;
}

// One of the package's targets, if possible one that every HIP knows. Empty if the package is not for AMD's
// GPUs.
std::string target_to_load_beside(const Workspace& workspace) {
  const SimulatedInstall& described = *workspace.described;
  std::vector<std::string> targets = described.wanted_targets();
  if (targets.empty() && described.subject.gpus.empty()) targets = rocm_layout().common_gpus;
  const auto common = std::ranges::find_first_of(targets, rocm_layout().common_gpus);
  return common != targets.end() ? *common : targets.empty() ? "" : targets.front();
}

// Some code asks for a GPU as it is loaded, which is fine for its users, who have one. So a load level that
// failed with no GPU is run again over the stand-in. The second result counts only if something then talked
// to the driver.
LoadReport load_beside_a_gpu(LoadReport without, const std::string& target, Loadable loadable,
                             Workspace& workspace) {
  const Start all_libraries = loadable.libraries;
  const bool is_host = workspace.described->subject.lacks_device_packages();
  if (!is_host) loadable.libraries = steps_for(target, all_libraries, workspace);
  Device device{.level = Level::load, .enclosure = {.variables = start_stand_in({target}, workspace)}};
  const StandInLog log(workspace.scratch_path("stand-in.log"));
  log.add_to(device.enclosure.variables);
  LoadReport with = LoadChecker(loadable, device, workspace).run();
  if (!log.has_started()) return without;

  std::string excuse = log.excuse({});
  if (excuse.empty() && !log.kernels().empty()) excuse = results_are_unknown;
  for (Check& check : with.checks) {
    const auto before = std::ranges::find(without.checks, check.id, &Check::id);
    const bool had_failed = before != without.checks.end() && is_failure(before->outcome);
    const bool failed_to_load = is_failure(check.outcome) && is_of_loading(check);
    if (failed_to_load && is_host) {
      check = device.new_check(check.id, "it needs a GPU to load, so it is judged with each device package");
    } else if (failed_to_load && !excuse.empty() && !is_about_something_absent(check.summary) &&
               !(had_failed && before->summary == check.summary)) {
      check = device.new_check(check.id, "");
      skip(check, "it needs a GPU to load, and " + excuse);
    } else if (had_failed && check.outcome == Outcome::passed) {
      check.summary += fmt::format("; it needs a GPU to load, and had a stand-in {}", target);
    }
  }
  for (const ProbeStep& step : all_libraries)
    if (std::ranges::count(loadable.libraries, step.subject, &ProbeStep::subject) == 0)
      with.libraries.push_back(step);
  return with;
}

}  // namespace

LoadReport run_load_checks(Workspace& workspace, const Variables& variables, bool sees_a_gpu) {
  const Loadable loadable = find_loadable(workspace);
  LoadReport report = LoadChecker(loadable, {.level = Level::load, .variables = variables}, workspace).run();
  const bool may_need_a_gpu = std::ranges::any_of(report.checks, [](const Check& check) {
    return check.outcome == Outcome::failed && is_of_loading(check);
  });
  const std::string target = target_to_load_beside(workspace);
  if (!may_need_a_gpu || sees_a_gpu || workspace.described->facts.gpu_route == GpuRoute::none ||
      target.empty() || !fs::exists(stand_in_path()))
    return report;
  return load_beside_a_gpu(std::move(report), target, loadable, workspace);
}

}  // namespace rockpack
