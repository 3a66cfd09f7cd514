// The part of the `platform` check that is about Python. Every Python that can install the package must be
// able to import each of its extension modules. For a wheel, the tags say which Pythons those are.
// Requires-Python does not count, since uv ignores its upper limit. For a conda package, the requirements say
// it.
#include <fmt/core.h>

#include <algorithm>

#include "base/graph_walk.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "formats/conda_spec.h"
#include "formats/core_metadata.h"
#include "formats/manylinux.h"
#include "formats/stable_abi.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

using Kind = PythonAbi::Kind;

constexpr int oldest_usual_minor = 9;  // The first Python that is tried for a tag that names no version.
constexpr int first_free_threaded_minor = 13;
// This version also brought the suffixes .abi3t.so and .abi3-PLATFORM.so.
constexpr int first_abi3t_minor = 15;
constexpr size_t most_symbols_shown = 10;

// One Python that the package is offered to.
struct Consumer {
  PythonVersion python;
  // Whether the tag names an ABI. One that does not, such as py3-none, says nothing about what its modules
  // were compiled for.
  bool has_abi = false;
};

// The files of which Python chooses one for `import NAME`.
struct Module {
  std::map<std::string, const PackageFile*> by_suffix;
  bool has_source = false;
};

// The ABIs that the package claims to support. `Package::python` is a single range, in which cp311.cp312
// becomes every version from 3.11 on. So the exact list is read from the WHEEL file.
std::vector<PythonAbi> promised_abis(const Package& package) {
  std::vector<PythonAbi> abis;
  WheelName all;
  for (const PackageFile& file : package.files) {
    const std::string path = package.path_in_site_packages(file).value_or("");
    if (!path.ends_with(".dist-info/WHEEL") || std::ranges::count(path, '/') != 1) continue;
    for (const std::string& tag : MailHeaders(file.content.text()).all("Tag")) {
      const std::vector<std::string> parts = split(tag, "-");
      if (parts.size() != 3) continue;
      for (const std::string& python : split(parts[0], ".")) {
        for (const std::string& abi : split(parts[1], ".")) {
          add_once(all.python_tags, python);
          add_once(all.abi_tags, abi);
          // No interpreter asks for a pair such as cp311-cp312.
          if (matches_glob("*[a-z]3*", python) && (!abi.starts_with("cp") || abi.starts_with(python)))
            abis.push_back(python_abi_of({.python_tags = {python}, .abi_tags = {abi}}));
        }
      }
    }
  }
  // A conda package keeps the WHEEL file of its input, whatever it requires itself. So the list is used only
  // if it agrees with `package.python`. That may have gained a `t` from the names of the modules, through
  // with_free_threading, which is no disagreement and no part of the promise.
  if (abis.empty()) return {package.python};
  const std::string tagged = python_abi_of(all).text;
  const bool is_same = package.python.text == tagged ||
                       (package.python.kind == Kind::exact && package.python.text == tagged + "t");
  return is_same ? abis : std::vector{package.python};
}

// Whether an installer would give the package to this Python. A conda package's requirements may put an upper
// limit on the version. Unless they name a build of Python, they also admit free-threaded builds.
bool can_install(const Package& package, PythonAbi abi, const PythonVersion& python) {
  if (package.dependencies != DependencyKind::conda || abi.kind == Kind::exact) return abi.accepts(python);
  bool names_a_build = false;
  for (const std::string& spec : package.requirements) {
    const std::string name = conda_spec_name(spec);
    if (!is_interpreter_package(name)) continue;
    names_a_build |= (name != "python" && name != "cpython") || !conda_spec_build(spec).empty();
    const auto is_too_new = [&](const Specifier& limit) {
      return limit.comparison.starts_with('<') && !satisfies(parse_version(python.number()), {limit});
    };
    if (name == "python" && std::ranges::any_of(parse_conda_spec(spec).specifiers, is_too_new)) return false;
  }
  abi.free_threaded |= !names_a_build;
  return abi.accepts(python);
}

// The Pythons that can install the package, oldest first. An open range ends with a version that is newer
// than any module's, which stands for all later ones.
std::vector<Consumer> consumers_of(const Package& package) {
  const std::vector<PythonAbi> abis = promised_abis(package);
  int newest = first_abi3t_minor;
  for (const PythonAbi& abi : abis) newest = std::max(newest, abi.minor);
  for (const PackageFile& file : package.files)
    if (const auto python = python_in_suffix(file.install_path); python && python->minor < 100)
      newest = std::max(newest, python->minor);

  std::vector<Consumer> consumers;
  for (const PythonAbi& abi : abis) {
    const bool has_abi =
        abi.kind == Kind::exact || abi.with_gil != abi.free_threaded || abi.text.ends_with("[t]");
    for (int minor = abi.minor > 0 ? abi.minor : oldest_usual_minor; minor <= newest + 1; ++minor) {
      for (const bool free_threaded : {false, true}) {
        const PythonVersion python{minor, free_threaded, abi.implementation};
        if (can_install(package, abi, python) && (!free_threaded || minor >= first_free_threaded_minor))
          consumers.push_back({python, has_abi});
      }
    }
  }
  std::ranges::stable_sort(consumers, {}, [](const Consumer& each) { return each.python.minor; });
  return consumers;
}

// The extension modules by import name. A file for another architecture is left to platform.cc.
std::map<std::string, Module> modules_of(const SimulatedInstall& install) {
  const Package& package = install.package;
  std::map<std::string, Module> modules;
  for (const PackageFile& file : package.files) {
    const std::string path = package.path_in_site_packages(file).value_or("");
    const size_t dot = path.find('.');
    if (dot == std::string::npos || path.find('/', dot) != std::string::npos) continue;
    if (file.elf && architecture_name(*file.elf) != package.platform.architecture) continue;
    std::string name = replace_all(path.substr(0, dot), "/", ".");
    if (name.ends_with(".__init__")) name.erase(name.rfind('.'));
    const std::string suffix = path.substr(dot);
    const auto fact = install.facts.modules.find(file.archive_path);
    if (suffix == ".py" || suffix == ".pyc") {
      modules[name].has_source = true;
    } else if (fact == install.facts.modules.end() ? !file.link_target.empty() : !fact->second.empty()) {
      modules[name].by_suffix[suffix] = &file;
    }
  }
  std::erase_if(modules, [](const auto& item) {
    return std::ranges::none_of(item.second.by_suffix,
                                [](const auto& file) { return file.second->elf != nullptr; });
  });
  return modules;
}

// Globs of the suffixes that this Python imports, in the order in which it tries them.
std::vector<std::string> suffixes_of(const PythonVersion& python) {
  if (python.implementation != "cpython") {
    return {fmt::format(".{}3{}-*.so", python.implementation, python.minor),
            fmt::format(".{}*-3{}-*.so", python.implementation, python.minor), ".so"};
  }
  const std::string own = fmt::format(".cpython-3{}{}", python.minor, python.free_threaded ? "t" : "");
  std::vector<std::string> suffixes = {own + "-*.so", own + "m-*.so"};
  if (python.minor < first_abi3t_minor) {
    suffixes.emplace_back(".abi3.so");
  } else {
    if (!python.free_threaded) append(suffixes, {".abi3-*.so", ".abi3.so"});
    append(suffixes, {".abi3t-*.so", ".abi3t.so"});
  }
  suffixes.emplace_back(".so");
  return suffixes;
}

// The suffix of the file that this Python would import, or "" if it takes none of the module's files.
std::string chosen_suffix(const Module& module, const PythonVersion& python) {
  for (const std::string& glob : suffixes_of(python))
    for (const auto& [suffix, file] : module.by_suffix)
      if (matches_glob(glob, suffix)) return suffix;
  return "";
}

// Why the import fails, or "".
std::string why_unimportable(const Module& module, const Consumer& consumer) {
  const std::string suffix = chosen_suffix(module, consumer.python);
  if (suffix.empty()) return module.has_source ? "" : "that Python takes none of its files";
  if (consumer.python.free_threaded && suffix == ".abi3.so")
    return "a free-threaded Python cannot run an abi3 module";
  if (consumer.python.free_threaded && suffix == ".so" && !consumer.has_abi)
    return "one file cannot be compiled for every Python";
  return "";
}

std::string name_of(const PythonVersion& python) {
  return (python.implementation == "cpython" ? "Python" : python.implementation) + " " + to_string(python);
}

void check_suffixes(const SimulatedInstall& install, const std::string& name, const Module& module,
                    const std::vector<Consumer>& consumers, FindingList& findings) {
  const auto refused = std::ranges::find_if(
      consumers, [&](const Consumer& consumer) { return !why_unimportable(module, consumer).empty(); });
  if (refused == consumers.end()) return;
  std::vector<std::string> paths;
  for (const auto& [suffix, file] : module.by_suffix) paths.push_back(install.shown_path(*file));
  findings.error_unless_waived(paths,
                               fmt::format("{} can be installed for {}, which cannot import {}",
                                           install.package_name(), name_of(refused->python), name),
                               {why_unimportable(module, *refused), "it has " + join(paths, ", ")},
                               "tag the package for only the Pythons that its modules are built for");
}

// Checks that modules, and the package's libraries that they load, use only the stable ABI of the oldest
// Python that loads them. Weak symbols are exempt, and so are those that some library defines.
class StableAbiCheck {
 public:
  StableAbiCheck(const SimulatedInstall& install, FindingList& findings)
      : install_(install), findings_(findings) {}

  // `minor` is the oldest Python that loads the module.
  void add_module(const PackageFile& file, int minor) {
    const auto is_it = [&](const Binary* binary) {
      return binary->owner == Binary::Owner::package && binary->name == file.archive_path;
    };
    for (const Scope& scope : install_.scopes()) {
      const auto module = std::ranges::find_if(scope.files, is_it);
      if (module == scope.files.end()) continue;
      const auto needs_of = [&](const Binary* binary) {
        std::vector<const Binary*> needs;
        for (const std::string& name : binary->elf->needed)
          if (const auto found = scope.by_name.find(name); found != scope.by_name.end())
            needs.push_back(found->second);
        return needs;
      };
      add(**module, {minor, &scope, &file});
      for (const Binary* library : reachable_from(*module, needs_of)) add(*library, {minor, &scope, &file});
      return;
    }
  }

  void run() {
    for (const Binary& binary : install_.binaries())
      if (const auto use = uses_.find(&binary); use != uses_.end()) judge(binary, use->second);
  }

 private:
  struct Use {
    int minor = 0;
    const Scope* scope = nullptr;
    const PackageFile* module = nullptr;
  };

  void add(const Binary& binary, const Use& use) {
    if (binary.owner != Binary::Owner::package) return;
    Use& oldest = uses_.try_emplace(&binary, use).first->second;
    if (use.minor < oldest.minor) oldest = use;
  }

  // A Py* symbol need not come from Python. Libraries give their own functions such names too, and some
  // define Python's newer functions for the sake of older versions.
  bool is_defined_by_a_library(const std::string& symbol) {
    if (!defined_) {
      defined_.emplace();
      for (const Binary& binary : install_.binaries()) {
        if (!install_.is_mapped(binary) || binary.elf->kind != ElfKind::shared_library ||
            is_libpython(binary.library_name()))
          continue;
        for (const DynamicSymbol& each : read_symbols(binary.content, binary.name).exports)
          if (is_python_symbol(each.name)) defined_->insert(each.name);
      }
    }
    return defined_->contains(symbol);
  }

  void judge(const Binary& binary, const Use& use) {
    std::map<int, std::vector<std::string>> too_new;
    std::vector<std::string> unlisted;
    for (const DynamicSymbol& symbol : read_imports(binary.content, binary.name)) {
      if (symbol.weak || !symbol.version.empty() || !is_python_symbol(symbol.name)) continue;
      const std::optional<int> since = stable_since(symbol.name);
      if ((since && *since <= use.minor) || is_defined_by_a_library(symbol.name)) continue;
      (since ? too_new[*since] : unlisted).push_back(symbol.name);
    }
    if (too_new.empty() && unlisted.empty()) return;

    const auto list = [](std::vector<std::string> names) {
      std::ranges::sort(names);
      return join(first_few(names, most_symbols_shown), ", ");
    };
    std::vector<std::string> notes;
    for (const auto& [minor, names] : too_new)
      notes.push_back(fmt::format("stable only from Python 3.{}: {}", minor, list(names)));
    if (!unlisted.empty())
      notes.push_back(
          fmt::format("in no stable ABI up to Python 3.{}: {}", newest_stable_minor(), list(unlisted)));
    const PackageFile& file =
        *std::ranges::find(install_.package.files, binary.name, &PackageFile::archive_path);
    const std::string path = install_.shown_path(file);
    if (!install_.is_module(binary)) notes.push_back("it is loaded by " + install_.shown_path(*use.module));

    if (use.minor > newest_stable_minor()) {
      return findings_.warning(
          fmt::format("{} uses symbols that may not be in the stable ABI of Python 3.{}", path, use.minor),
          notes, "a later rockpack may know that version");
    }
    const std::string message =
        fmt::format("{} uses symbols that are not in the stable ABI of Python 3.{}", path, use.minor);
    const std::string help = fmt::format(
        "build it with -DPy_LIMITED_API=0x03{:02x}0000, or tag the package for {}", use.minor,
        unlisted.empty() ? fmt::format("Python 3.{} and later", too_new.rbegin()->first) : "one Python");
    // A name that is not listed may be from a library that this machine lacks.
    std::vector<std::string> suppliers;
    for (const Unreached& unreached : use.scope->unreached) append(suppliers, unreached.suppliers);
    if (too_new.empty() && !suppliers.empty())
      return findings_.error_unless_supplied(suppliers, message, notes, help);
    findings_.error_unless_waived({path, use.module->install_path}, message, notes, help);
  }

  const SimulatedInstall& install_;
  FindingList& findings_;
  std::map<const Binary*, Use> uses_;
  std::optional<std::set<std::string>> defined_;  // Read only once a symbol is in doubt.
};

}  // namespace

void check_python_tags(const SimulatedInstall& install, FindingList& findings) {
  const Package& package = install.package;
  if (install.facts.modules.empty()) return;
  const std::vector<Consumer> consumers = consumers_of(package);
  const std::map<std::string, Module> modules = modules_of(install);
  for (const auto& [name, module] : modules) check_suffixes(install, name, module, consumers, findings);

  // Only a tag for a range of versions relies on the stable ABI. A package that lists versions one by one has
  // a file for each.
  const auto is_range = [](const PythonAbi& abi) { return abi.kind == Kind::since; };
  if (consumers.empty() || consumers.front().python.minor == consumers.back().python.minor ||
      std::ranges::none_of(promised_abis(package), is_range))
    return;
  StableAbiCheck stable_abi(install, findings);
  for (const auto& [name, module] : modules) {
    for (const Consumer& consumer : consumers) {
      const std::string suffix = chosen_suffix(module, consumer.python);
      if (suffix == ".so" || suffix.starts_with(".abi3"))
        stable_abi.add_module(*module.by_suffix.at(suffix), consumer.python.minor);
    }
  }
  // Modules with no import name are loaded by path, so any Python may get them. Those whose suffix names a
  // version are exempt, since the package can choose the right one.
  for (const PackageFile& file : package.files) {
    const auto fact = install.facts.modules.find(file.archive_path);
    if (fact != install.facts.modules.end() && fact->second.empty() && !python_in_suffix(file.install_path) &&
        consumers.front().has_abi)
      stable_abi.add_module(file, consumers.front().python.minor);
  }
  stable_abi.run();
}

}  // namespace rockpack
