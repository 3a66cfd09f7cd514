// A note is checked in two stages. Its key is a digest of what any call may depend on: the machine, the names
// of the installed files, and the bytes of ROCm's files and of every program that a call could start. The
// note then lists the files that this call was seen to read, such as the system's libraries, and holds only
// while those are unchanged too.
#include "core/verify/call_reuse.h"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <mutex>

#include "base/digest.h"
#include "base/glob.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "base/text.h"
#include "core/dist/stored_json.h"
#include "core/environment/machine.h"
#include "core/rocm/libraries.h"
#include "core/rocm/splitting.h"
#include "core/rocm/target_files.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// These are left out of the key. A call runs no Python, and their names change with each version or
// interpreter.
const std::vector<std::string> pythons_files = {"*.py", "*.pyc", "*.pyi", "*.dist-info/*", "conda-meta/*"};
// These are left out of a note. What a call reads there is generated from the rules, or made by the call
// itself, or describes the running kernel. The rules and the kernel's release are in the key.
const std::vector<std::string> kernels_folders = {"/dev/*", "/proc/*", "/sys/*"};

constexpr std::string_view site_name = "lib/python/site-packages";

// Computes the value for each key only once in a process, even if several threads ask at the same time.
std::string remembered(const std::string& key, const std::function<std::string()>& compute) {
  struct Result {
    std::once_flag once;
    std::string text;
  };
  static std::mutex mutex;
  static std::map<std::string, Result> results;
  std::unique_lock lock(mutex);
  Result& result = results[key];
  lock.unlock();
  std::call_once(result.once, [&] { result.text = compute(); });
  return result.text;
}

std::string digest_on_machine(const fs::path& path) {
  std::error_code absent;
  const fs::path real = fs::canonical(path, absent);
  if (absent || !fs::is_regular_file(real)) return absent ? "absent" : "no file";
  const FileState state = state_of_file(real);
  return remembered(fmt::format("{} {} {} {}", real.string(), state.inode, state.size, state.modified_ns),
                    [&] {
                      std::string digest = "unreadable";
                      succeeds([&] { digest = sha256(Content::of_file(real)); });
                      return digest;
                    });
}

// A split library holds the name of its build, which changes every night, so the name is masked before
// hashing. No fault can hide behind that, since the loader, which compares the names, is tested in every run.
std::string digest_without_builds(const Content& content, const std::vector<std::string>& builds) {
  Hasher hasher;
  std::string pending;
  content.for_each_block([&](std::string_view block) {
    pending += block;
    for (const std::string& build : builds) {
      const std::boyer_moore_horspool_searcher searcher(build.begin(), build.end());
      for (auto at = pending.begin(); (at = std::search(at, pending.end(), searcher)) != pending.end();)
        at = std::fill_n(at, build.size(), '#');
    }
    const size_t ready = pending.size() - std::min(pending.size(), build_name_length - 1);
    hasher.update(std::string_view(pending).substr(0, ready));
    pending.erase(0, ready);
  });
  hasher.update(pending);
  return hasher.finish();
}

}  // namespace

CallReuse::CallReuse(const Device& device, const Workspace& workspace)
    : device_(device), workspace_(workspace), cache_(workspace.context.cache) {
  if (device.level != Level::dispatch || !cache_.is_used() || !workspace.config().verify.launcher.empty() ||
      !fs::exists(device.runtime.subject) || !is_installed(device.runtime.subject, workspace))
    return;
  for (const Installation& package : workspace.installed.packages)
    if (const std::string build = split_build_of(package); !build.empty()) builds_.push_back(build);
  // Of two packages' files at one path, the later package's is installed.
  for (const Installation& package : workspace.installed.packages)
    for (const PackageFile& file : package.files)
      files_[portable_name(workspace.prefix / file.install_path)] = &file;
  common_ = sha256(describe_machine() + describe_files());
}

std::string CallReuse::portable_name(const fs::path& path) const {
  std::string name = path.lexically_normal();
  const std::string prefix = workspace_.prefix / "";
  if (!name.starts_with(prefix)) return name;
  name.erase(0, prefix.size());
  if (const std::string& site = workspace_.package().site_packages;
      !site.empty() && name.starts_with(site + "/"))
    name.replace(0, site.size(), site_name);
  for (size_t i = 0; i < builds_.size(); ++i) name = replace_all(name, builds_[i], fmt::format("#{}", i));
  return name;
}

std::string CallReuse::describe_machine() const {
  utsname kernel{};
  uname(&kernel);
  std::vector<std::string> lines = {device_.target, portable_name(device_.runtime.subject), kernel.release,
                                    rules_as_text(workspace_.rules()), digest_on_machine("/etc/ld.so.cache")};
  for (const fs::path& part : children_matching(own_libexec(), "*")) lines.push_back(digest_on_machine(part));
  Variables variables = device_.enclosure.variables;
  variables.merge(workspace_.clean_environment());
  // Each call has a new home, and the workspace's scratch files are numbered as they are made.
  variables.erase("HOME");
  for (const auto& [name, value] : variables) {
    std::vector<std::string> parts = split(value, ":");
    for (std::string& part : parts)
      if (part.starts_with(workspace_.folder.path().native())) part = "(workspace)";
    lines.push_back(name + "=" + join(parts, ":"));
  }
  for (const External& external : workspace_.system.externals)
    lines.push_back(external.name + " " + external.found_at.string());
  return join(lines, "\n");
}

// Every installed file counts by its name. Those that a call may read also count by their bytes: ROCm's
// libraries and all that they link to, programs, scripts, device code, and the data in ROCm's folders. Other
// data counts by its size.
std::string CallReuse::describe_files() const {
  const Rules& rules = workspace_.rules();
  // ROCm's libraries find their files from the folder above their own.
  std::set<fs::path> trees;
  for (const auto& [name, file] : files_)
    if (file->elf && is_rocm_library(file_name_of(name), rules))
      trees.insert(fs::path(name).parent_path().parent_path());
  const auto lies_in_tree = [&](const std::string& name) {
    return std::ranges::any_of(trees, [&](const fs::path& tree) {
      return name.starts_with((tree / "").native()) &&
             name.starts_with(site_name) == tree.native().starts_with(site_name);
    });
  };

  std::set<std::string> lines;
  std::set<std::string> read;
  std::vector<fs::path> libraries;
  for (const auto& [name, file] : files_) {
    const std::string own_name = file_name_of(name);
    if (matches_any_glob(pythons_files, name) ||
        workspace_.described->facts.modules.contains(file->archive_path))
      continue;
    const bool is_library = file->elf && file->elf->kind == ElfKind::shared_library;
    const bool is_read = is_library
                             ? is_rocm_library(own_name, rules)
                             : file->executable || file->elf || file->device_code || lies_in_tree(name);
    if (is_read) read.insert(name);
    if (is_read && file->elf && file->elf->is_dynamic() && same_architecture(*file->elf, *own_elf()))
      libraries.push_back(workspace_.prefix / file->install_path);
    lines.insert(
        fmt::format("{}{} {} {} {}", name.substr(0, name.size() - own_name.size()), unhashed_name(own_name),
                    file->link_target, file->executable,
                    is_read || is_library || name.ends_with(code_file_suffix) ? 0 : file->content.size()));
  }
  for (const fs::path& library : with_needed(libraries, workspace_)) read.insert(portable_name(library));
  const std::vector<std::string> names(read.begin(), read.end());
  std::vector<std::string> digests(names.size());
  parallel_for(names.size(), [&](size_t i) { digests[i] = names[i] + " " + digest_at(names[i]); });
  return join({lines.begin(), lines.end()}, "\n") + join(digests, "\n");
}

std::string CallReuse::digest_at(const fs::path& path) const {
  const auto found = files_.find(path);
  if (found == files_.end()) return digest_on_machine(workspace_.prefix / path);
  const PackageFile& file = *found->second;
  const fs::path installed = workspace_.prefix / file.install_path;
  // The package's own code has run by now, and may have changed a file.
  if (state_of_file(installed) != workspace_.states_at_install.at(file.install_path))
    return digest_on_machine(installed);
  if (file.link_target.empty()) return digest_of_installed(file);
  std::error_code dangling;
  const fs::path real = fs::canonical(installed, dangling);
  return dangling ? "dangling" : digest_at(portable_name(real));
}

// A split library is hashed together with its own bundles from the device packages. The code file that holds
// those is not hashed as a whole, since it also has the package's own kernels, which may change without
// affecting a call.
std::string CallReuse::digest_of_installed(const PackageFile& file) const {
  if (file.install_path.ends_with(code_file_suffix) ||
      matches_glob("*/" + device_list_name("*"), file.install_path))
    return "";
  // An installer writes the prefix into scripts, so it is taken out again before hashing.
  constexpr uint64_t largest_script = uint64_t{1} << 20;
  if (!file.elf && !file.device_code && file.content.size() <= largest_script)
    return sha256(
        replace_all(read_file(workspace_.prefix / file.install_path), workspace_.prefix.native(), ""));
  std::string digest = sha256(file.content);
  if (builds_.empty() || !file.elf || !file.elf->is_dynamic()) return digest;
  const std::string subject = "without builds " + digest + join(builds_, " ");
  digest = remembered(subject, [&] { return digest_without_builds(file.content, builds_); });
  if (file.device_code)
    for (const auto& [number, part] : file.device_code->split_bundles)
      digest += fmt::format(" {} {}", number, sha256(part.stored));
  return sha256(digest);
}

bool CallReuse::applies_to(const LibraryCall& call) const {
  return !common_.empty() && fs::exists(call.library) && is_installed(call.library, workspace_);
}

std::string CallReuse::subject_for(const LibraryCall& call) const {
  return join({"call", call.rule->name, portable_name(call.library), common_}, "\n");
}

std::optional<Check> CallReuse::recall(const LibraryCall& call) const {
  const auto text =
      workspace_.reuses_calls && applies_to(call) ? cache_.read_note(subject_for(call)) : std::nullopt;
  if (!text) return std::nullopt;
  const Json note = Json::from_cbor(*text);
  ProbeRun run;
  for (const Json& seen : note.at("files")) {
    const std::string name = seen.at("name");
    const fs::path path = workspace_.prefix / (files_.contains(name) ? files_.at(name)->install_path : name);
    if (seen.at("digest") != digest_at(name) || device_.enclosure.reach.hides(path)) return std::nullopt;
    if (seen.at("is_mapped")) run.mapped.insert(path);
  }
  // The note may come from another package. Which libraries may be taken from the system depends on this
  // package's terms, so the mappings are judged again.
  Check check = device_.new_check({CheckKind::call, call.rule->name}, note.at("summary"));
  fail_for_mappings(check, run, workspace_);
  check.is_reused = true;
  return check.outcome == Outcome::passed ? std::optional(check) : std::nullopt;
}

void CallReuse::remember(const LibraryCall& call, const Check& check, const ProbeRun& run) const {
  if (!applies_to(call) || check.outcome != Outcome::passed || !run.hidden.empty()) return;
  std::set<fs::path> paths = run.mapped;
  paths.insert(run.opened.begin(), run.opened.end());
  Json files = Json::array();
  for (const fs::path& path : paths) {
    // A call that read a requirement's file is not noted, since another environment may have a different file
    // there.
    if (workspace_.linked.holds(path)) return;
    const std::string name = portable_name(path);
    // Scratch files are skipped. So are hidden ones, which the call can have opened only if it made them
    // itself.
    if (name.starts_with(workspace_.folder.path().native()) || matches_any_glob(kernels_folders, name) ||
        device_.enclosure.reach.hides(path) || !fs::exists(path))
      continue;
    files.push_back({{"name", name},
                     {"digest", digest_at(name)},
                     {"is_mapped", run.mapped.contains(path) && !run.preloaded.contains(path)}});
  }
  std::string text;
  Json::to_cbor({{"summary", check.summary}, {"files", files}}, text);
  cache_.write_note(subject_for(call), text);
}

}  // namespace rockpack
