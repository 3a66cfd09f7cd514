#include "core/verify/probe_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "base/cores.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/environment/machine.h"
#include "runtime/probe/protocol.h"

namespace rockpack {
namespace {

constexpr std::string_view import_script =
#include "embedded/import_modules.py.inc"
    ;
constexpr std::chrono::minutes default_timeout(5);

// Whether the probe always has this file mapped, so that it is no sign of a launcher's preload. Before 2.34,
// glibc came in several libraries, and its files had names such as libdl-2.28.so.
bool is_part_of_probe(const fs::path& file) {
  const std::string name = file.filename();
  const auto is_it = [&](const std::string& part) {
    return matches_any_glob({part + ".so*", part + "-2.*.so"}, name);
  };
  return name == probe_path().filename() || matches_glob("ld-*.so*", name) ||
         std::ranges::any_of(std::array{"libc", "libdl", "libm", "libpthread", "librt"}, is_it);
}

RegisteredBundle parse_bundle(const std::string& place) {
  RegisteredBundle bundle;
  std::istringstream words(place);
  words >> bundle.wrapper >> bundle.kpack_index;
  bundle.file = place.substr(std::min(place.find('/'), place.size()));
  return bundle;
}

ProbeRun::Import parse_import(const std::string& file, const std::string& place) {
  ProbeRun::Import import{.file = file};
  std::istringstream(place) >> import.module >> import.line;
  return import;
}

void note_event(const std::string& event, const std::string& subject, const std::string& text,
                ProbeRun& run) {
  if (event == "started") run.has_started = true;
  if (event == "unstarted") run.unstarted = subject;
  if (event == "done") run.errors.emplace_back();
  if (event == "failed") run.errors.emplace_back(text);
  if (event == "finished") run.ended_well = run.result.succeeded();
  if (event == "crash") run.crash.clear();
  if (event == "frame") run.crash.push_back({subject, std::strtoull(text.c_str(), nullptr, 10)});
  if (event == "mapped") run.mapped.insert(subject);
  if (event == "opened") run.opened.insert(subject);
  if (event == "refused") run.refused.insert(subject);
  if (event == "hidden") run.hidden.insert(subject);
  if (event == "undeclared") run.undeclared.push_back(parse_import(subject, text));
  if (event == "part") run.part = subject;
  if (event == "left out") run.left_out.push_back(subject);
  // After a failure, a later step may well lack what it needs. That must not excuse the failure, so it is
  // ignored.
  if (event == "unfit" &&
      std::ranges::none_of(run.errors, [](const auto& error) { return error.has_value(); }))
    run.unfit = text;
  if (event == "preloaded") run.preloaded.insert(subject);
  if (event == "altered" || (event == "preloaded" && !is_part_of_probe(subject))) run.altered = true;
  if (event == "stand-in") run.altered = run.is_over_stand_in = true;
  if (event == "version") run.runtime_version = subject;
  if (event == "device") run.devices.push_back({subject, text});
  if (event == "float mode") run.float_modes[subject] = text;
}

}  // namespace

fs::path probe_path() { return own_libexec() / "rockpack-probe"; }

fs::path part_of_probe(const std::string& name) {
  fs::path path = own_libexec() / name;
  if (fs::exists(path)) return path;
  throw Error(Diagnostic{.message = fmt::format("rockpack's probe is not at {}", path.string()),
                         .help = "keep libexec/rockpack beside rockpack's bin folder, as it is installed"});
}

fs::path write_steps(const std::vector<ProbeStep>& steps, const fs::path& file) {
  std::string text;
  for (const ProbeStep& step : steps) text += step.verb + '\0' + step.subject + '\0';
  write_file(file, text);
  return file;
}

fs::path ask_for_report(Enclosure& enclosure, Workspace& workspace) {
  fs::path report = workspace.scratch_path("report");
  write_file(report, "");
  enclosure.variables[probe::report_variable] = report;
  return report;
}

ProbeRun read_report(const fs::path& report, ProgramResult result) {
  ProbeRun run{.result = std::move(result)};
  std::ifstream fields(report, std::ios::binary);
  // A bundle's names come one after the other, in their tens of thousands, so the last bundle is remembered.
  std::string place;
  RegisteredNames* names = nullptr;
  for (std::string event, subject, text; std::getline(fields, event, '\0') &&
                                         std::getline(fields, subject, '\0') &&
                                         std::getline(fields, text, '\0');) {
    if (event != "kernel" && event != "variable") {
      note_event(event, subject, text, run);
      continue;
    }
    if (names == nullptr || subject != place) names = &run.registered[parse_bundle(place = subject)];
    (event == "kernel" ? names->kernels : names->variables).insert(text);
  }
  return run;
}

// parallel_for is no use here. A thread that waits in it spins, and keeps other artifacts from being
// unpacked.
void run_side_by_side(size_t count, const std::function<void(size_t)>& work) {
  static Cores cores;
  for_on_own_threads(count, job_count(), [&](size_t i) {
    const std::lock_guard one(cores);
    work(i);
  });
}

std::string find_isolation(Workspace& workspace) {
  const std::string obstacle = run_probe(workspace, Prober::probe, {{"restrict"}}, {}).unfit;
  return obstacle.empty() ? "landlock" : "none: " + obstacle;
}

ProbeRun run_probe(Workspace& workspace, Prober prober, const std::vector<ProbeStep>& steps,
                   const Variables& more_variables, Enclosure enclosure) {
  const fs::path job = write_steps(steps, workspace.scratch_path("job"));
  // With an empty enclosure the probe runs directly, with nothing preloaded. A run counts as hardware only in
  // that state.
  const bool is_bare = prober == Prober::probe && enclosure.is_empty();
  const fs::path report = ask_for_report(enclosure, workspace);
  std::vector<std::string> own_words = {part_of_probe(probe_path().filename()), job, report};
  if (prober != Prober::probe) enclosure.variables[probe::job_variable] = job;
  if (prober == Prober::program) {
    enclosure.variables[probe::job_place_variable] = "instead";
    own_words = {steps.at(0).subject};
  } else if (prober == Prober::python) {
    const fs::path script = workspace.scratch_path("import_modules.py");
    write_file(script, import_script);
    own_words = {workspace.prefix / "bin/python", "-I", "-B", script, workspace.preload(probe::preload_name)};
  }
  std::vector<std::string> command =
      is_bare ? std::vector<std::string>() : words_to_enter(enclosure, workspace);
  append(command, own_words);

  Variables environment = more_variables;
  environment.merge(workspace.clean_environment());
  const Program program{.arguments = workspace.launched(command),
                        .environment = environment,
                        .folder = environment.at("TMPDIR"),
                        .timeout = workspace.config().verify.timeout.value_or(default_timeout),
                        .log = workspace.scratch_path(prober == Prober::python ? "python.log" : "probe.log")};
  ProbeRun run = read_report(report, run_program(program, workspace.context.reporter));
  fs::remove(report);
  if (run.preloaded.empty() || (prober == Prober::probe && !run.has_started)) {
    throw Error(Diagnostic{
        .message =
            fmt::format("{} {} before any check began", program.arguments[0], describe_ending(run.result)),
        .notes = last_output(run.result, workspace),
        .help = fmt::format(
            "a launcher has to run the words that follow it, with {}, {} and Python at the same paths",
            job.parent_path().parent_path().string(), probe_path().string())});
  }
  if (fs::file_size(program.log) > 0) run.log = workspace.keep_log(program.log);
  return run;
}

}  // namespace rockpack
