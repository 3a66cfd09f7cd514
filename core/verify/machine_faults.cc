#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/verify/machine.h"

namespace rockpack {
namespace {

constexpr rlim_t fewest_descriptors = 64;
// With this limit or more, running out is the package's fault, since it would happen to its users too.
constexpr rlim_t usual_descriptors = 1024;
constexpr uint64_t least_room = uint64_t{1} << 20;

rlim_t descriptor_limit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

std::string too_few_descriptors() {
  return fmt::format("a process can open only {} files here; raise `ulimit -n`", descriptor_limit());
}

bool is_full(const fs::path& folder) {
  struct statvfs mount{};
  return statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_RDONLY) == 0 &&
         ((mount.f_blocks > 0 && mount.f_bavail * mount.f_frsize < least_room) ||
          (mount.f_files > 0 && mount.f_favail == 0));
}

// Only a write shows that a quota is used up.
std::string shortage_in(const fs::path& folder) try {
  OutputFile(folder / "room").append(Content::of_zeros(least_room));
  return "";
} catch (const std::runtime_error& error) {
  return shortage_named_in(error.what());
}

// The fault of the machine that explains a failed check, or "". The machine itself is examined. What a test
// or a package prints is never enough, since it may be about an error that the test provoked on purpose.
std::string fault_behind(const Check& check, const Workspace& workspace) {
  if (std::string fault = why_machine_is_unfit(workspace.folder.path().parent_path()); !fault.empty())
    return fault;
  if (const fs::path project = workspace.config().file.parent_path();
      check.id.kind == CheckKind::test && is_full(project))
    return project.string() + " is full; make room";
  const auto ran_out = [](const Diagnostic& finding) {
    return to_text(finding).find(std::strerror(EMFILE)) != std::string::npos;
  };
  if (descriptor_limit() < usual_descriptors && std::ranges::any_of(check.findings, ran_out))
    return too_few_descriptors();
  return shortage_in(workspace.folder.path());
}

}  // namespace

std::string why_machine_is_unfit(const fs::path& folder) {
  struct statvfs mount{};
  if (statvfs(folder.c_str(), &mount) != 0 || (mount.f_flag & (ST_NOEXEC | ST_RDONLY)) != 0)
    return fmt::format("no code can run from {}; set TMPDIR to another folder", folder.string());
  if (is_full(folder)) return fmt::format("{} is full; set TMPDIR to another folder", folder.string());
  return descriptor_limit() < fewest_descriptors ? too_few_descriptors() : "";
}

std::string shortage_named_in(const std::string& text) {
  const auto names = [&](int error) { return text.find(std::strerror(error)) != std::string::npos; };
  if (names(ENOSPC) || names(EDQUOT)) return "a disk is full; make room, or set TMPDIR to another folder";
  if (names(ENFILE)) return "this machine has too many open files";
  return names(EMFILE) && descriptor_limit() < usual_descriptors ? too_few_descriptors() : "";
}

Check machine_check(Level level, const std::string& fault) {
  return {.id = {CheckKind::machine}, .level = level, .outcome = Outcome::not_run, .summary = fault};
}

std::vector<Check> excuse_machine_faults(std::vector<Check> checks, const Workspace& workspace) {
  for (Check& check : checks) {
    const std::string fault = is_failure(check.outcome) ? fault_behind(check, workspace) : "";
    if (fault.empty()) continue;
    Check excused = machine_check(check.level, fault);
    excused.findings = {{.message = check.summary,
                         .notes = {"that says nothing about the package: " + fault},
                         .severity = Severity::warning}};
    excused.log = check.log;
    excused.target = check.target;
    check = excused;
  }
  return checks;
}

}  // namespace rockpack
