// Chooses a wheel's tags from its files. The platform tag is the lowest manylinux tag that allows the symbol
// versions, libraries and instructions of every native file, the bundled ones included.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/manylinux.h"
#include "formats/stable_abi.h"
#include "formats/version.h"
#include "plugins/wheel/draft.h"

namespace rockpack::wheel {
namespace {

constexpr size_t most_obstacles_shown = 5;
constexpr const char* how_to_allow_isa =
    "if your users' CPUs have them, give `repair` --disable-isa-ext-check, or set the wheel option "
    "`check_isa: false`";

std::vector<NativeFile> native_files(const sdk::Host& host, const sdk::Payload& payload) {
  std::vector<NativeFile> files;
  for (const sdk::Entry& entry : payload.entries) {
    if (!entry.elf || entry.elf->architecture != payload.architecture) continue;
    if (!entry.elf->is_dynamic() && entry.elf->kind != sdk::ElfKind::static_executable) continue;
    // A sibling may hold a library that normally comes from the system, such as a newer libstdc++. What a
    // file needs of that one does not limit the tag.
    const auto is_from_system = [&](const std::string& library) {
      return std::ranges::none_of(entry.links, [&](const sdk::Link& used) {
        return used.name == library && used.provider.kind == sdk::Provider::Kind::sibling;
      });
    };
    const auto imports =
        entry.elf->is_dynamic() ? host.imports(entry.content, entry.path) : std::vector<sdk::Symbol>();
    files.push_back(native_file(entry.path, *entry.elf, imports, is_from_system));
    if (!payload.options.boolean("check_isa", true)) files.back().x86_isa_needed = 0;
  }
  return files;
}

sdk::Diagnostic explain(const std::string& subject, const std::vector<TagObstacle>& obstacles) {
  sdk::Strings needs;
  for (const TagObstacle& obstacle : obstacles)
    needs.push_back(fmt::format("{} needs {}", obstacle.file, obstacle.need));
  if (needs.empty()) return {subject};
  return {subject + ": " + needs.front(), first_few({needs.begin() + 1, needs.end()}, most_obstacles_shown)};
}

// The tag that the user asked for, with its architecture and in PEP 600's spelling. Empty for `auto`.
std::string tag_asked_for(const sdk::Payload& payload, const std::string& architecture) {
  const std::string asked = payload.options.text("platform", "auto");
  if (asked == "auto") return "";
  if (asked == "linux" || asked == "linux_" + architecture) return "linux_" + architecture;
  const auto tag = parse_manylinux_tag(asked);
  if (tag && (tag->architecture.empty() || tag->architecture == architecture)) {
    return to_string(ManylinuxTag{tag->glibc_minor, architecture});
  }
  throw sdk::Failure(
      {.message = fmt::format("{} has {} code for glibc, so it cannot be tagged {}", payload.name,
                              architecture, asked),
       .help = fmt::format("ask for a tag such as manylinux_2_28_{0}, or linux_{0}", architecture)});
}

// Returns the tag that the user asked for together with the lowest that fits, unless the options say
// otherwise. Tags that have an older name, such as manylinux2014, appear under both.
sdk::Strings native_platforms(const sdk::Host& host, const sdk::Payload& payload) {
  const PlatformNeeds needs = platform_needs(native_files(host, payload), payload.architecture);
  const std::string asked = tag_asked_for(payload, payload.architecture);
  if (asked.empty() && !parse_manylinux_tag(needs.tag)) {
    sdk::Diagnostic warning = explain("no manylinux tag fits " + payload.name, needs.obstacles);
    warning.help = "it is tagged " + needs.tag +
                   ", which PyPI refuses; the wheel option `platform: linux` says that this is meant";
    if (!needs.obstacles.empty() && needs.obstacles.front().x86_level > 0)
      warning.notes.emplace_back(how_to_allow_isa);
    host.warning(warning);
  }
  if (const auto obstacles = asked.empty() ? std::vector<TagObstacle>() : obstacles_to(needs, asked);
      !obstacles.empty()) {
    sdk::Diagnostic error = explain(fmt::format("{} cannot be tagged {}", payload.name, asked), obstacles);
    error.help = fmt::format("ask for {}, or build on an older system", needs.tag);
    if (obstacles.front().x86_level > 0) error.help = how_to_allow_isa;
    host.error(error);
  }
  std::set<std::string> wanted = {asked.empty() ? needs.tag : asked};
  if (!payload.options.boolean("only_platform") && !asked.starts_with("linux_")) wanted.insert(needs.tag);
  sdk::Strings tags;
  for (const std::string& tag : wanted) std::ranges::copy(with_legacy_alias(tag), std::back_inserter(tags));
  std::ranges::sort(tags);
  return tags;
}

bool uses_python_api(const sdk::Host& host, const sdk::Entry& entry) {
  return std::ranges::any_of(host.imports(entry.content, entry.path), [](const sdk::Symbol& symbol) {
    return symbol.name.starts_with("Py") || symbol.name.starts_with("_Py");
  });
}

// Returns the oldest minor version of Python whose stable ABI has all that the module imports. That ABI began
// with 3.2.
int oldest_minor_for(const sdk::Host& host, const sdk::Entry& module) {
  int minor = 2;
  for (const sdk::Symbol& symbol : host.imports(module.content, module.path))
    if (!symbol.weak) minor = std::max(minor, stable_since(symbol.name).value_or(0));
  return minor;
}

// A prefix is for any Python, unless it has extension modules.
void choose_python_tags(const sdk::Host& host, const sdk::Payload& payload, WheelName& name) {
  std::map<std::string, std::string> modules;  // For each ABI tag, a module that needs it.
  std::optional<PythonVersion> version;
  bool stable_abi = true;
  int oldest_minor = 0;  // For modules whose folder names no version.
  for (const sdk::Entry& entry : payload.entries) {
    const auto file =
        entry.elf && entry.elf->kind == sdk::ElfKind::shared_library ? as_python_file(entry) : std::nullopt;
    if (!file) continue;
    const std::optional<PythonVersion> named = python_in_suffix(entry.path);
    const bool is_abi3 = entry.path.ends_with(".abi3.so");
    if (!named && !is_abi3 && !uses_python_api(host, entry)) continue;
    stable_abi &= is_abi3;
    // The suffix is more exact than the folder's name.
    version = named ? named : file->python;
    if (!version) oldest_minor = std::max(oldest_minor, oldest_minor_for(host, entry));
    modules[version ? version->abi_tag() : "abi3"] = entry.path;
  }
  if (modules.size() > 1) {
    host.error(
        {.message = payload.name + " has extension modules for several Pythons, and a wheel is for one",
         .notes = {modules.begin()->second, modules.rbegin()->second},
         .help = "make a package for each Python"});
  }
  if (modules.empty()) return;
  name.python_tags = {fmt::format("cp3{}", version ? version->minor : oldest_minor)};
  name.abi_tags = {stable_abi ? "abi3" : modules.begin()->first};
}

}  // namespace

WheelName choose_name(const sdk::Host& host, const sdk::PlanRequest& request) {
  const sdk::Payload& payload = request.payload;
  // A device package has the version and tags of its host package, so that it installs wherever that does.
  if (const sdk::Package* its_host = request.host()) {
    WheelName name = parse_wheel_name(its_host->file);
    name.name = payload.name;
    return name;
  }
  const bool from_wheel = !payload.wheel.empty();
  WheelName name = from_wheel
                       ? parse_wheel_name(payload.wheel)
                       : WheelName{.python_tags = {"py3"}, .abi_tags = {"none"}, .platform_tags = {"any"}};
  name.name = payload.name;
  name.version = normalize_version(payload.version);
  if (!from_wheel) choose_python_tags(host, payload, name);
  if (!payload.architecture.empty()) {
    const sdk::Strings platforms = native_platforms(host, payload);
    if (!from_wheel || payload.options.boolean("update_tags", true)) name.platform_tags = platforms;
  }
  return name;
}

}  // namespace rockpack::wheel
