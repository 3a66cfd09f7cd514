// rockpack-probe JOB REPORT: takes the steps of a job. runtime/probe/protocol.h describes the files.
// rockpack-probe --enter ENCLOSURE COMMAND...: runs the command in that enclosure.
// rockpack-probe --VERB [SUBJECT]... [--instead|--after COMMAND...]: takes those steps for a person, who may
// well have it in a debugger. With a command it takes them in that process, instead of its main() or after
// it.
#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "runtime/probe/crashes.h"
#include "runtime/probe/protocol.h"
#include "runtime/probe/reach.h"
#include "runtime/probe/report.h"
#include "runtime/probe/steps.h"

namespace rockpack::probe {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void put_first(const char* list, const std::string& item) {
  setenv(list, (variable(list).empty() ? item : item + ":" + variable(list)).c_str(), 1);
}

// Adds a library to LD_PRELOAD. It must exist: the dynamic loader would go on without it, and a program that
// was only to be started would then really run.
void preload(const std::filesystem::path& library) {
  if (access(library.c_str(), R_OK) != 0) throw std::runtime_error("cannot read " + library.string());
  // LD_PRELOAD cannot hold a path with a space, so the loader then finds it by name.
  const bool has_space = library.native().find(' ') != std::string::npos;
  put_first("LD_PRELOAD", has_space ? library.filename() : library);
  if (has_space) put_first("LD_LIBRARY_PATH", library.parent_path());
  put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
}

// Reports what the launcher has preloaded or overridden in this process. It applies to the command too, and
// decides whether a run counts as hardware.
void report_launcher() {
  if (stand_in_counter() != nullptr) report("stand-in");
  for (char** entry = environ; *entry != nullptr; ++entry)
    for (const char* start : {"LD_PRELOAD=", "LD_AUDIT=", "HSA_OVERRIDE_GFX_VERSION"})
      if (const std::string_view text = *entry; text.starts_with(start) && !text.ends_with('='))
        report("altered", start);
  for (const std::string& file : mapped_files()) report("preloaded", file);
}

// Replaces this process with the command. The process id is added to the job's variable, so that children
// which inherit it do not take the job's steps too.
int become(char** command) {
  if (const std::string place = variable(job_place_variable); !place.empty())
    setenv(job_place_variable, (place + " " + std::to_string(getpid())).c_str(), 1);
  execvp(command[0], command);
  const bool was_sought = errno == ENOENT && std::strchr(command[0], '/') == nullptr;
  const std::string error =
      command[0] + (was_sought ? " is not on PATH" : ": " + std::string(std::strerror(errno)));
  report("unstarted", error);
  std::fprintf(stderr, "%s\n", error.c_str());
  return 127;
}

// Applies an enclosure to this process, and then runs the command. It is no error here if Landlock is
// unavailable, since rockpack finds that out separately, with the `restrict` step. The file is rewritten with
// real paths, for the hooks in the command and its children.
int enter(const char* file, char** command) {
  const Pairs lines = read_pairs(file);
  for (const auto& [verb, subject] : lines) {
    const std::string name = subject.substr(0, subject.find('='));
    if (verb == "preload") preload(subject);
    if (verb == "set" && subject.size() == name.size() + 1) unsetenv(name.c_str());
    if (verb == "set" && subject.size() > name.size() + 1) setenv(name.c_str(), &subject[name.size() + 1], 1);
  }
  report_launcher();
  Reach reach(lines, Reach::Paths::to_resolve);
  if (reach.is_limited()) {
    for (const std::string& preloaded : mapped_files()) reach.add(preloaded, true);
    // An emulator that a launcher's script preloads may have its files beside it.
    std::istringstream preloads(variable("LD_PRELOAD"));
    for (std::string each; std::getline(preloads, each, ':');)
      reach.allow_if_unnamed(
          std::string(RealPath(AT_FDCWD, std::filesystem::path(each).parent_path().c_str()).text()));
    std::ofstream(file, std::ios::binary) << reach.to_text();
    reach.enforce();
  }
  setenv(enclosure_variable, file, 1);
  return become(command);
}

// Takes the steps from the command line. A subject may be a path relative to the prefix that the package is
// installed in.
int run_for_a_person(char** words) {
  const std::string job =
      std::filesystem::temp_directory_path() / ("rockpack-job-" + std::to_string(getpid()));
  std::ofstream file(job, std::ios::binary);
  for (; *words != nullptr; ++words) {
    const std::string verb = std::string(*words).substr(2);
    if ((verb == "instead" || verb == "after") && words[1] != nullptr) {
      file.close();
      setenv(job_variable, job.c_str(), 1);
      setenv(job_place_variable, verb.c_str(), 1);
      if (variable("LD_PRELOAD").find(preload_name) == std::string::npos)
        preload(std::filesystem::read_symlink("/proc/self/exe").replace_filename(preload_name));
      std::string installed = variable("ROCKPACK_PREFIX") + "/" + words[1];
      if (access(installed.c_str(), X_OK) == 0) words[1] = installed.data();
      return become(words + 1);
    }
    const std::string subject =
        words[1] != nullptr && !std::string_view(words[1]).starts_with("--") ? *++words : "";
    const std::string installed = variable("ROCKPACK_PREFIX") + "/" + subject;
    file << verb << '\0' << (!subject.empty() && access(installed.c_str(), F_OK) == 0 ? installed : subject)
         << '\0';
  }
  file.close();
  Steps steps(job);
  std::filesystem::remove(job);
  steps.advance();
  steps.exit();
}

int run(int count, char** words) {
  if (count > 3 && std::string_view(words[1]) == "--enter") return enter(words[2], words + 3);
  if (count > 2 && std::string_view(words[1]).starts_with("--")) return run_for_a_person(words + 1);
  if (count != 3) {
    std::fputs("This program is a part of 'rockpack verify'.\n", stderr);
    return 2;
  }
  const std::ofstream made(words[2], std::ios::app);
  setenv(report_variable, words[2], 1);
  Steps steps(words[1]);
  report_launcher();
  report_crashes();
  steps.advance();
  steps.exit();
}

}  // namespace
}  // namespace rockpack::probe

int main(int count, char** words) try {
  return rockpack::probe::run(count, words);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 127;
}
