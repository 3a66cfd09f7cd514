// Works out a conda package's `depends` and run exports. Requirements that come from Python's metadata are
// translated to conda-forge's names and to conda's spelling of versions.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "formats/conda_spec.h"
#include "formats/requirement.h"
#include "plugins/builtin_support.h"
#include "plugins/conda/layout.h"
#include "plugins/conda/match_spec.h"

namespace rockpack::conda {
namespace {

using Kind = sdk::Provider::Kind;

// Lines of PYPI=CONDA, for the projects that conda-forge has under another name.
constexpr std::string_view usual_names =
#include "embedded/names.txt.inc"
    ;

// A snapshot of a part of conda-forge's names, so it cannot catch every name that means something else there.
constexpr std::string_view odd_names =
#include "embedded/odd_names.txt.inc"
    ;

// For a package that serves many Pythons, markers are evaluated for this many versions after the oldest.
constexpr int later_pythons = 12;

// conda-forge has no ROCm build of these. Its package of such a name, if it has one, is for CUDA or the CPU.
const Strings gpu_projects = {"torch",    "torchaudio", "torchvision", "triton",
                              "triton-*", "*-triton",   "*-triton-*",  "jaxlib",
                              "cupy",     "flash-attn", "vllm",        "xformers"};

// Whether the package links to a torch that is no ROCm build, and uses no HIP library itself. Only then will
// conda-forge's pytorch do.
bool suits_conda_forges_torch(const sdk::Payload& payload) {
  const auto torch = std::ranges::find(payload.dependencies, "torch", &sdk::Dependency::name);
  const auto needs_hip = [](const sdk::Entry& entry) {
    return std::ranges::any_of(entry.links,
                               [](const sdk::Link& used) { return matches_glob("lib*hip*", used.name); });
  };
  return torch != payload.dependencies.end() && torch->version.find("rocm") == std::string::npos &&
         std::ranges::none_of(payload.entries, needs_hip);
}

// Names for which PyPI's normalized name would find the wrong package on conda-forge, or none. For example,
// lmdb is the C library there, and the module is python-lmdb.
struct OddNames {
  std::set<std::string> not_python;  // Mostly C libraries and programs.
  // Names that conda-forge spells with `_` or `.`, by their normalized form.
  std::map<std::string, std::string> spellings;
};

const OddNames& conda_forge() {
  static const OddNames loaded = [] {
    OddNames names;
    std::string section;
    for (const std::string& line : split(odd_names, "\n")) {
      if (line.starts_with('[')) section = line;
      if (line.starts_with('[') || line.starts_with('#')) continue;
      for (const std::string& name : split(line, " ")) {
        if (section == "[not Python]")
          names.not_python.insert(name);
        else
          names.spellings[normalize_project_name(name)] = name;
      }
    }
    return names;
  }();
  return loaded;
}

// Maps PyPI's names to conda's. The built-in list comes first, then the siblings, which keep their names, and
// then the option `name_map`. A later source overrides an earlier one.
class NameMap {
 public:
  NameMap(const sdk::Host& host, const sdk::PlanRequest& request) {
    for (const std::string& line : split(usual_names, "\n")) {
      if (!line.starts_with('#')) add(host, line);
    }
    if (suits_conda_forges_torch(request.payload)) names_["torch"] = "pytorch";
    for (const sdk::Package& sibling : request.siblings) names_[sibling.name] = sibling.name;
    for (const std::string& line : request.payload.options.list("name_map")) settled_.insert(add(host, line));
    for (const std::string& spec : request.payload.options.list("depends"))
      settled_.insert(conda_spec_name(spec));
  }

  bool has(const std::string& name) const { return names_.contains(name); }
  // Whether some requirement is renamed to this one.
  bool is_chosen(const std::string& name) const {
    return std::ranges::any_of(names_, [&](const auto& item) { return item.second == name; });
  }
  // Whether `name_map` or `depends` mentions this name. The user has then made a choice, and it is not
  // questioned.
  bool is_settled(const std::string& name) const { return settled_.contains(name); }

  // Returns the conda spec for a requirement, or "" if the user dropped it.
  std::string spec_for(Requirement requirement) const {
    const std::string name = normalize_project_name(requirement.name);
    const auto mapped = names_.find(name);
    if (mapped == names_.end()) {
      const auto spelt = conda_forge().spellings.find(name);
      return to_spec(spelt == conda_forge().spellings.end() ? name : spelt->second, requirement.specifiers);
    }
    if (mapped->second.empty()) return "";
    // A local part, as in torch 2.5.1+rocm6.2, names a build of the wheel. Conda's builds do not have it.
    if (mapped->second != name) {
      for (Specifier& each : requirement.specifiers)
        each.version = each.version.substr(0, each.version.find('+'));
    }
    // The fourth number in the version of an OpenCV wheel counts its packaging revisions, and conda's version
    // does not have it.
    for (Specifier& each : requirement.specifiers)
      if (mapped->second == "py-opencv" && std::ranges::count(each.version, '.') == 3)
        each.version.resize(each.version.rfind('.'));
    return to_spec(mapped->second, requirement.specifiers);
  }

 private:
  // Adds one line of the form PYPI=CONDA, and returns the name on PyPI.
  std::string add(const sdk::Host& host, std::string_view line) {
    const size_t equals = line.find('=');
    if (equals == std::string_view::npos) {
      host.error({.message = fmt::format("the conda option name_map has '{}', which lacks a '='", line),
                  .help = "write PYPI=CONDA, as in torch=pytorch, or PYPI= to drop a requirement"});
    }
    std::string name = normalize_project_name(trim(line.substr(0, equals)));
    names_[name] = trim(line.substr(equals + 1));
    return name;
  }

  std::map<std::string, std::string> names_;
  std::set<std::string> settled_;
};

// A later source replaces what an earlier one said about a package. The specs stay sorted by name.
void override_with(Strings& specs, const Strings& newer) {
  std::set<std::string> names;
  for (const std::string& spec : newer) names.insert(conda_spec_name(spec));
  std::erase_if(specs, [&](const std::string& spec) { return names.contains(conda_spec_name(spec)); });
  std::ranges::copy_if(newer, std::back_inserter(specs), std::not_fn(&std::string::empty));
  std::ranges::stable_sort(specs, {}, conda_spec_name);
}

// Translates Requires-Dist. Conda has no markers, so they are decided here, for Linux and with no extras. A
// package for many Pythons depends on whatever any of them needs. Where they disagree about one name, the
// oldest Python decides, which is why the loop goes from the newest down.
Strings required_by_metadata(const sdk::Host& host, const MailHeaders& metadata, const PythonTarget& python,
                             const std::string& architecture, const NameMap& names) {
  std::vector<Requirement> requirements;
  for (const std::string& line : metadata.all("Requires-Dist"))
    requirements.push_back(parse_requirement(line));
  MarkerEnvironment environment;
  if (!architecture.empty()) environment.machine = architecture;
  const int oldest = python.version.minor;
  Strings specs;
  std::set<const Requirement*> refused;
  for (int minor = oldest + (python.fixed ? 0 : later_pythons); minor >= oldest; --minor) {
    environment.python_version = PythonVersion{.minor = minor}.number();
    Strings applying;
    for (const Requirement& requirement : requirements) {
      if (!applies(requirement, environment)) continue;
      applying.push_back(names.spec_for(requirement));
      const std::string name = conda_spec_name(applying.back());
      if ((requirement.url.empty() && requirement.extras.empty()) || names.is_settled(name) ||
          names.is_settled(normalize_project_name(requirement.name)) || !refused.insert(&requirement).second)
        continue;
      host.error(
          {.message = fmt::format("conda has no extras or URLs, so it cannot express the requirement '{}'",
                                  to_string(requirement)),
           .help =
               fmt::format("list {} in the conda option `depends`, with whatever else that needs", name)});
    }
    override_with(specs, applying);
  }
  return specs;
}

// Adds the siblings, and the packages whose libraries this one links to. An exact pin replaces what the
// metadata says about that package. A range is added to it, so that both hold.
void add_library_dependencies(Strings& specs, const sdk::PlanRequest& request, const NameMap& names) {
  Strings pins;
  Strings ranges;
  for (const sdk::Package& sibling : request.siblings) pins.push_back(sibling.pin);
  for (const sdk::Dependency& dependency : request.payload.dependencies) {
    const std::vector<Specifier> limits = parse_specifiers(dependency.limits);
    if (dependency.kind == Kind::python_distribution) {
      (limits.empty() ? pins : ranges)
          .push_back(names.spec_for(
              {.name = dependency.name,
               .specifiers = limits.empty() ? std::vector<Specifier>{{"==", dependency.version}} : limits}));
    } else if (!limits.empty()) {
      const auto pin = std::ranges::find_if(pins, [&](const std::string& each) {
        return is_same_project(conda_spec_name(each), dependency.name);
      });
      ranges.push_back(to_spec(pin == pins.end() ? dependency.name : conda_spec_name(*pin), limits));
      if (pin == pins.end()) continue;
      // With --each-gpu, a sibling's build string says which GPU it is for, so the range keeps the string.
      // Only its last part, the build number, becomes a wildcard.
      if (const std::string build = conda_spec_build(*pin); build.find('_') != std::string::npos)
        ranges.back() += " " + build.substr(0, build.rfind('_')) + "_*";
      pins.erase(pin);
    } else if (dependency.kind == Kind::conda_package) {
      pins.push_back(exact_spec(dependency.name, dependency.version, dependency.build));
    }
  }
  for (const std::string& range : ranges) {
    std::erase(specs, conda_spec_name(range));
    if (!range.empty()) add_once(specs, range);
  }
  override_with(specs, pins);
}

// Refuses a requirement whose name means another project on conda-forge, or a build without ROCm. The solver
// would find a package, and the mistake would show only when the user's import failed or found no GPU.
void refuse_other_projects(const sdk::Host& host, const sdk::Payload& payload, const Strings& specs,
                           const NameMap& names) {
  std::set<std::string> seen;
  for (const sdk::Dependency& dependency : payload.dependencies)
    if (dependency.kind == Kind::conda_package) seen.insert(dependency.name);
  for (const std::string& spec : specs) {
    const std::string name = conda_spec_name(spec);
    if (names.has(name) || names.is_settled(name) || names.is_chosen(name) || !seen.insert(name).second)
      continue;
    if (matches_any_glob(gpu_projects, name)) {
      host.error(
          {.message =
               fmt::format("{} depends on {}, of which conda-forge has no ROCm build", payload.name, name),
           .help = fmt::format(
               "package its wheel into your channel, and say so with the conda option `name_map: [{0}={0}]`",
               name)});
    } else if (conda_forge().not_python.contains(name)) {
      host.error({.message = fmt::format(
                      "{} depends on {}, which on conda-forge is no Python package, or another project",
                      payload.name, name),
                  .help = fmt::format("name the right one with the conda option `name_map`, as in "
                                      "[{0}=python-{0}], or write [{0}={0}] if that one is meant",
                                      name)});
    }
  }
}

}  // namespace

Strings depends_of(const sdk::Host& host, const sdk::PlanRequest& request,
                   const std::optional<PythonTarget>& python, const MailHeaders& metadata) {
  const sdk::Payload& payload = request.payload;
  const NameMap names(host, request);
  Strings specs;
  if (python)
    override_with(specs, required_by_metadata(host, metadata, *python, payload.architecture, names));
  add_library_dependencies(specs, request, names);
  refuse_other_projects(host, payload, specs, names);
  if (python) override_with(specs, python_depends(*python, metadata.first("Requires-Python").value_or("")));
  if (const std::string glibc = glibc_floor(payload); !glibc.empty())
    override_with(specs, {fmt::format("__glibc >={},<3.0.a0", glibc)});
  override_with(specs, payload.options.list("depends"));
  return specs;
}

Strings run_exports_of(const sdk::PlanRequest& request, const Identity& identity) {
  const sdk::Payload& payload = request.payload;
  // A device package exports nothing. Otherwise, unless the option says what to export, a package of shared
  // libraries exports itself up to its next minor version.
  if (!payload.host.empty()) return {};
  if (payload.options.values.contains("run_exports")) return payload.options.list("run_exports");
  Strings exports;
  if (std::ranges::any_of(payload.entries, [](const sdk::Entry& entry) {
        return entry.area == sdk::Area::prefix && entry.elf &&
               entry.elf->kind == sdk::ElfKind::shared_library;
      }))
    exports.push_back(compatible_spec(identity.name, identity.version));
  // A package that is built against a devel package needs that package's libraries at run time, but not its
  // headers.
  if (payload.role == sdk::Role::devel) {
    for (const sdk::Package& sibling : request.siblings)
      exports.push_back(compatible_spec(sibling.name, sibling.version));
  }
  return exports;
}

}  // namespace rockpack::conda
