#include "core/verify/library_calls.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/check/device_files.h"
#include "core/environment/gpu_nodes.h"
#include "core/rocm/device_code.h"
#include "core/rocm/gpus.h"
#include "core/rocm/libraries.h"
#include "core/rocm/target_files.h"
#include "core/verify/call_reuse.h"
#include "core/verify/probe_run.h"
#include "core/verify/workspace.h"
#include "rpath/sections.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

constexpr size_t most_files_named = 8;
// Where comgr keeps its results, below the home folder.
constexpr std::string_view comgr_cache = ".cache/comgr";

bool is_named(const fs::path& file, const std::string& library) {
  return library.ends_with(".so") ? unhashed_name(file.filename()).starts_with(library)
                                  : file.filename() == library;
}

// A dependency's file is opened through its symlink in the prefix, so that its RPATH leads where it would for
// a user.
fs::path as_installed(const fs::path& real_path, const Workspace& workspace) {
  return workspace.linked.link_to(real_path).value_or(real_path);
}

// The package's own copy of the library, or else the one that it loads. `mapped` may be incomplete, since the
// load level runs no program's main() and may have had no Python. So `needed`, which is what the package's
// files link to, counts too.
fs::path find_library(const std::string& library, const Workspace& workspace,
                      const std::set<fs::path>& mapped, const std::vector<fs::path>& needed) {
  for (const PackageFile& file : workspace.package().files) {
    if (file.elf && file.elf->is_dynamic() && is_named(file.install_path, library) && !file.elf->is_stub())
      return workspace.prefix / file.install_path;
  }
  for (const fs::path& file : mapped)
    if (is_named(file, library)) return as_installed(file, workspace);
  for (const fs::path& file : needed)
    if (is_named(file, library)) return file;
  return {};
}

std::vector<const PackageFile*> own_files_that_compile(const Workspace& workspace) {
  std::vector<const PackageFile*> files;
  for (const PackageFile& file : workspace.package().files) {
    if (!file.elf || !file.elf->is_dynamic() ||
        is_rocm_library(file_name_of(file.install_path), workspace.rules()))
      continue;
    const auto has_compiler = [](const std::string& name) {
      return is_hip_runtime(name) || is_named(name, rocm_layout().compiler.library);
    };
    if (std::ranges::none_of(file.elf->needed, has_compiler)) continue;
    if (std::ranges::count(read_imports(file.content, file.archive_path), rocm_layout().compiler.function,
                           &DynamicSymbol::name) > 0)
      files.push_back(&file);
  }
  return files;
}

// Whether the package compiles against HIP's headers at run time: it sets the variable that leads to them, or
// has source text that includes them. Many packages compile only kernels that include nothing, and work well
// without the headers.
bool counts_on_headers(const Workspace& workspace, const std::vector<const PackageFile*>& compiling) {
  for (const Installation& package : workspace.installed.packages) {
    for (const PackageFile& file : package.files) {
      if (is_setter_library(file_name_of(file.install_path)) &&
          file.content.contains(form_of_variable(rocm_layout().compiler.variable).prefix))
        return true;
    }
  }
  return std::ranges::any_of(compiling, [](const PackageFile* file) {
    return read_constants(file->content, file->archive_path).contains("#include <hip/hip_runtime.h>");
  });
}

// The libraries that are in the process only because a requirement, such as torch, links to them. They were
// judged with that requirement, under its own waivers.
std::set<std::string> used_only_by_requirements(const Workspace& workspace,
                                                const std::set<fs::path>& mapped) {
  std::set<std::string> names;
  for (const fs::path& file : needed_by_requirements(mapped, workspace))
    if (!is_installed(file, workspace)) names.insert(file.filename());
  for (const Binary* binary : workspace.described->rocm_libraries_in_use())
    std::erase_if(names, [&](const std::string& name) {
      return is_named(name, binary->library_name().substr(0, binary->library_name().find(".so") + 3));
    });
  for (const External& external : workspace.system.externals)
    std::erase_if(names, [&](const std::string& name) { return matches_glob(external.name + "*", name); });
  return names;
}

// Coverage rows for a library and its data, with no code in them. They serve to ask whether a GPU may be
// missing from the library altogether.
std::vector<CoverageRow> rows_of(const fs::path& library, const Rules& rules) {
  std::vector<CoverageRow> rows = {{.name = library.relative_path()}};
  for (const std::string& pattern : rule_for_library(library.filename(), rules).required_data)
    rows.push_back(row_for_data(library.relative_path().parent_path() / pattern));
  return rows;
}

// rocSOLVER does its work through rocBLAS, so a waiver for what a library needs counts too.
std::string why_waived(const fs::path& library, const std::string& target, const Workspace& workspace) {
  if (workspace.terms().waivers.empty()) return "";
  for (const fs::path& file : with_needed({library}, workspace)) {
    if (!is_rocm_library(file.filename(), workspace.rules()) || is_hip_runtime(file.filename())) continue;
    for (const CoverageRow& row : rows_of(file.lexically_normal(), workspace.rules()))
      if (const Waiver* waiver = waiver_for_hole(row, target, workspace.terms()))
        return fmt::format("{} is waived: {}", waiver->subject, waiver->reason);
  }
  return "";
}

// Whether the library comes from outside the dist and has no code, or no data, for the target.
bool is_foreign_hole(const fs::path& library, const std::string& target, const Workspace& workspace) {
  const Rules& rules = workspace.rules();
  if (is_installed(library, workspace)) return false;
  if (is_left_out_on_purpose(rows_of(library, rules).front(), target, rules)) return false;
  const Content content = Content::of_file(library);
  const ElfInfo elf = read_elf(content, library);
  DeviceFiles list;
  if (auto code = read_device_code(library, content, &elf, rules)) list.add(library, std::move(code));
  for (const std::string& glob : list.archive_globs())
    for (const fs::path& archive : expand_glob(glob))
      list.add_archive(archive, Content::of_file(archive), rules);
  std::vector<CoverageRow> rows = coverage_rows(list.files, rules);
  if (const LibraryRule rule = rule_for_library(library.filename(), rules); !rule.required_data.empty()) {
    CoverageRow& row = rows.emplace_back();
    for (const std::string& pattern : rule.data)
      for (const fs::path& folder : expand_glob(library.parent_path() / pattern))
        for (const fs::path& file : children_matching(folder, "*"))
          for (const std::string& named : targets_in_path(file, rules))
            row.bytes_by_target.try_emplace(named);
  }
  return std::ranges::any_of(rows, [&](const CoverageRow& row) { return !has_code_for(row, target, rules); });
}

// HIP compiles its own copy and fill kernels in every process, which takes longer than most calls do. So a
// call gets what comgr cached when HIP first started. That would hide a library which captures comgr's calls,
// and so it is not done if the library links to comgr or LLVM: only then can its symbols come before theirs.
// Behind a launcher, the cache's files may be another user's.
void share_first_cache(const std::vector<fs::path>& loaded, const fs::path& home, const Device& device,
                       const Workspace& workspace) {
  const auto is_compiler = [](const fs::path& file) {
    return matches_any_glob({"libamd_comgr*", "libLLVM*", "libclang*"}, file.filename());
  };
  if (device.first_home.empty() || loaded.empty() || !workspace.config().verify.launcher.empty() ||
      std::ranges::any_of(loaded, is_compiler) || !fs::is_directory(device.first_home / comgr_cache))
    return;
  fs::create_directories(home / comgr_cache);
  fs::copy(device.first_home / comgr_cache, home / comgr_cache);
}

struct Attempt {
  Check check;
  ProbeRun probe;
};

Attempt attempt(const LibraryCall& call, Device device, Workspace& workspace) {
  const std::vector<fs::path> loaded =
      fs::exists(call.library) ? with_needed({call.library}, workspace) : std::vector<fs::path>();
  const fs::path home = new_home(workspace);
  share_first_cache(loaded, home, device, workspace);
  device.enclosure.variables.insert({{"HOME", home}, {"TMPDIR", home}});
  device.enclosure.variables.insert(call.rule->environment.begin(), call.rule->environment.end());

  // Compiling and loading kernels spends much of its time on page faults. These settings make malloc grow the
  // heap in larger steps, which saves many of them.
  if (device.level == Level::dispatch)
    device.enclosure.variables["GLIBC_TUNABLES"] =
        "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=67108864:glibc.malloc.mmap_threshold=33554432";

  // Where a waiver lets a package have two releases of HIP, each library is called through its own.
  for (const fs::path& file : loaded) {
    if (!is_hip_runtime(file.filename()) || !fs::exists(device.runtime.subject)) continue;
    const auto is_it = [&](const fs::path& each) { return fs::equivalent(each, file); };
    if (std::ranges::none_of(with_needed({device.runtime.subject}, workspace), is_it))
      device.runtime.subject = file;
  }

  const std::string name = unhashed_name(call.library.filename());
  const RocmLayout::Call& rule = *call.rule;
  DeviceJob job(!rule.lists_gpus);
  if (rule.library.ends_with(".so")) {
    job.add_early({"library", call.library}, "loading " + name);
    job.add({rule.lists_gpus ? "list" : "call", rule.name},
            "calling " + name + (rule.needs_headers ? " with HIP's headers" : ""));
  } else {
    job.add({"program", call.library}, "running " + name);
  }
  Attempt made{device.new_check({CheckKind::call, rule.name}, rule.lists_gpus ? "it lists a GPU"
                                                              : device.level == Level::dispatch
                                                                  ? "it dispatched, and nothing was executed"
                                                                  : "right results")};
  made.probe = job.run(workspace, device, made.check);
  // comgr has cached each bundle that it decompressed, which for rocBLAS is hundreds of megabytes.
  std::error_code busy;
  fs::remove_all(home / comgr_cache, busy);
  made.check.command = with_variables(rule.environment, made.check.command);
  if (made.check.outcome == Outcome::passed && !made.probe.left_out.empty())
    made.check.summary += "; it has no kernels for " + join(made.probe.left_out, ", ");
  return made;
}

// Repeats a failed call with nothing hidden. If it then passes, returns the hidden files that it used.
std::vector<std::string> files_taken_from_system(const LibraryCall& call, const Device& device,
                                                 Workspace& workspace) {
  Device open = device;
  open.enclosure.reach = {};
  Attempt again = attempt(call, open, workspace);
  if (again.check.outcome != Outcome::passed) return {};
  again.probe.opened.merge(again.probe.mapped);
  std::vector<std::string> files;
  for (const fs::path& file : again.probe.opened)
    if (device.enclosure.reach.hides(file) && fs::is_regular_file(file)) files.push_back(file);
  return files;
}

// A call's rule may name variables that work around a known fault, as for Debian's MIOpen. If the call passes
// with them, this says so in the check and returns true. A call gets no such help at first, since users will
// not have it either.
bool offer_remedy(const LibraryCall& call, Device device, Workspace& workspace, Check& check) {
  const Variables& remedy = call.rule->remedy;
  device.enclosure.variables.insert(remedy.begin(), remedy.end());
  if (remedy.empty() || attempt(call, device, workspace).check.outcome != Outcome::passed) return false;
  std::vector<std::string> settings;
  for (const auto& [name, value] : remedy)
    settings.push_back(fmt::format("{}: {{value: \"{}\"}}", name, value));
  const std::string works = fmt::format("{} works only with {}", unhashed_name(call.library.filename()),
                                        join(with_variables(remedy, {}), " ").substr(std::strlen("env ")));
  if (is_installed(call.library, workspace)) {
    check.findings.front().notes.push_back(works + ", which its users will not have set");
    check.findings.front().help =
        fmt::format("ship that: give the package `environment: {{{}}}`", join(settings, ", "));
  } else {
    check = device.new_check(check.id, "");
    skip(check, "this machine's " + works);
  }
  return true;
}

void explain_failure(const LibraryCall& call, const Device& device, Workspace& workspace, Check& check) {
  Diagnostic& finding = check.findings.front();
  finding.help =
      fmt::format("if the package never uses it, leave out `{}` with a reason under `verify: skip_calls:`",
                  call.rule->name);
  if (check.outcome == Outcome::timed_out || offer_remedy(call, device, workspace, check)) return;
  const std::vector<std::string> files = files_taken_from_system(call, device, workspace);
  if (files.empty()) return;
  finding.notes.push_back(fmt::format("it works only with {} of this machine, which a user's may lack:",
                                      count_of(files.size(), "file")));
  append(finding.notes, first_few(files, most_files_named));
  finding.help =
      "put them into the package, or leave the library to the system with --exclude or --runtime system";
}

}  // namespace

std::vector<LibraryCall> find_library_calls(const Workspace& workspace, const std::set<fs::path>& mapped,
                                            const fs::path& hip) {
  const std::vector<const PackageFile*> compiling = own_files_that_compile(workspace);
  const std::vector<fs::path> needed = with_needed(dynamic_files(workspace.package(), workspace), workspace);
  const std::set<std::string> of_requirements = used_only_by_requirements(workspace, mapped);
  std::vector<LibraryCall> calls;
  for (const RocmLayout::Call& rule : rocm_layout().calls) {
    LibraryCall call{&rule, find_library(rule.library, workspace, mapped, needed)};
    // Before HIP 7, the runtime has the compiler's functions too.
    if (call.library.empty() && rule.library == rocm_layout().compiler.library && !compiling.empty())
      call.library = hip;
    if (call.library.empty()) continue;
    if (rule.needs_headers && !counts_on_headers(workspace, compiling))
      call.why_not = "the package neither ships nor names HIP's headers";
    if (!rule.not_with.empty() && fs::is_regular_file(hip) &&
        unhashed_name(read_elf(Content::of_file(hip), hip).soname) == rule.not_with)
      call.why_not = "the library has another interface in this release of ROCm";
    const auto is_it = [&](const std::string& name) { return is_named(name, rule.library); };
    if (std::ranges::any_of(of_requirements, is_it) && fs::exists(call.library) &&
        !is_installed(call.library, workspace))
      call.why_not = "only a requirement of the package uses it";
    calls.push_back(call);
  }
  return calls;
}

std::string why_left_out(const LibraryCall& call, const Device& device, const Workspace& workspace) {
  const Rules& rules = workspace.rules();
  const auto skips_it = [&](const Waiver& waiver) {
    return call.rule->is_named_by(waiver.subject) &&
           (waiver.gpu.empty() || names_gpu(waiver.gpu, device.target, rules));
  };
  if (const Waiver* waiver = workspace.terms().find_waiver(Waiver::Kind::call, skips_it))
    return waiver->reason;
  if (!call.why_not.empty()) return call.why_not;
  if (call.rule->needs_driver && device.level == Level::gpu &&
      (!device.is_hardware || amd_gpu_nodes().empty()))
    return "it needs AMD's kernel driver";
  if (is_left_out_on_purpose(rows_of(call.library, rules).front(), device.target, rules))
    return "AMD leaves this GPU out of the library";
  return why_waived(call.library, device.target, workspace);
}

bool skip_for_foreign_hole(Check& check, const std::vector<fs::path>& libraries, const Device& device,
                           const Workspace& workspace) {
  for (const fs::path& file : with_needed(libraries, workspace)) {
    if (!is_foreign_hole(file, device.target, workspace)) continue;
    check = device.new_check(check.id, "");
    skip(check,
         fmt::format("this machine's {} has no kernels for {}", file.filename().string(), device.target));
    return true;
  }
  return false;
}

Check make_call(const LibraryCall& call, const Device& device, const CallReuse& reuse, Workspace& workspace) {
  if (const std::optional<Check> earlier = reuse.recall(call)) return *earlier;
  const Stopwatch stopwatch;
  auto [check, probe] = attempt(call, device, workspace);
  const auto is_from_system = [&](const fs::path& file) {
    return !fs::exists(file) ||
           (!is_installed(file, workspace) && !workspace.linked.holds(fs::canonical(file)));
  };
  // If both the library and HIP are the system's, nothing of the package is in the process. Then neither a
  // failure nor what gets mapped can be held against the package.
  const bool is_all_from_system = is_from_system(call.library) && is_from_system(device.runtime.subject);
  if (is_failure(check.outcome) && call.rule->needs_driver && access("/dev/shm", W_OK) != 0) {
    check = device.new_check(check.id, "");
    skip(check, "it keeps its locks in /dev/shm, where this user cannot write");
  } else if (is_failure(check.outcome) && !skip_for_foreign_hole(check, {call.library}, device, workspace)) {
    explain_failure(call, device, workspace, check);
    if (is_all_from_system && is_failure(check.outcome)) {
      const std::string reason = "it is left to the user, and with this machine's, " + check.summary;
      check = device.new_check(check.id, "");
      skip(check, reason);
    }
  } else if (check.outcome == Outcome::passed && !is_all_from_system) {
    fail_for_mappings(check, probe, workspace);
    reuse.remember(call, check, probe);
  }
  check.seconds = stopwatch.seconds();
  return check;
}

}  // namespace rockpack
