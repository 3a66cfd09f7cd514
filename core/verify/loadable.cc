#include "core/verify/loadable.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "core/rocm/libraries.h"
#include "formats/python_source.h"
#include "rpath/symbols.h"

namespace rockpack {
namespace {

// Compilers and sysroots ship these. They work only if they are loaded as a process starts, so dlopen is not
// tried on them.
const std::vector<std::string> never_opened = {"libclang_rt.*", "lib?san.so*", "libhwasan.so*", "ld-*.so*",
                                               "libc.so.*"};

bool lies_in(const std::string& module, const std::string& package) {
  return module == package || module.starts_with(package + ".");
}

// Whether the program starts through glibc's __libc_start_main, where the preloaded probe can take the place
// of main(). Any other program would really be run, so it is left alone.
bool can_start_without_running(const PackageFile& file) {
  return file.executable && matches_glob("/*/ld-linux*", file.elf->interpreter) &&
         fs::exists(file.elf->interpreter) &&
         file.elf->needed.end() != std::ranges::find(file.elf->needed, "libc.so.6") &&
         std::ranges::count(read_imports(file.content, file.archive_path), "__libc_start_main",
                            &DynamicSymbol::name) > 0;
}

class Finder {
 public:
  explicit Finder(const Workspace& workspace) : workspace_(workspace), facts_(workspace.described->facts) {
    for (const PackageFile& file : workspace.package().files)
      if (file.elf) needed_.insert(file.elf->needed.begin(), file.elf->needed.end());
    // An optional plugin whose library is in no package is not loaded at all. This machine may have that
    // library, and the package would then be blamed for mapping it.
    const SimulatedInstall& described = *workspace.described;
    for (const Scope& scope : described.scopes())
      for (const Unreached& each : scope.unreached)
        if (!each.elsewhere && each.suppliers.empty() && described.is_optional(*each.requester, each.name))
          optional_.insert({scope.root->install_path, each.requester->install_path});
  }

  Loadable run() {
    for (const PackageFile& file : workspace_.package().files)
      if (file.elf && file.elf->is_dynamic() && file.link_target.empty()) add_file(file);
    append(found_.libraries, dependencies_);
    for (const ProbeStep& step : modules_) found_.unimportable.erase(step.subject);
    if (found_.foreign_architecture != workspace_.package().platform.architecture ||
        found_.foreign_architecture.empty()) {
      add_imports();
      add_scripts();
    }
    return std::move(found_);
  }

 private:
  const Waiver* waiver_for(const std::string& module) const {
    return workspace_.terms().waiver_for_module(module);
  }

  const Waiver* waiver_for(const PackageFile& file) const {
    const Waiver* by_path = workspace_.terms().find_waiver(Waiver::Kind::load, [&](const Waiver& waiver) {
      return names_file(waiver.subject, file.install_path) || matches_glob(waiver.subject, file.archive_path);
    });
    return by_path != nullptr ? by_path : waiver_for(module_name(file, workspace_));
  }

  void add_file(const PackageFile& file) {
    const fs::path path = workspace_.prefix / file.install_path;
    const std::string name = path.filename();
    const std::string module = module_name(file, workspace_);
    if (!same_architecture(*file.elf, *own_elf())) {
      found_.foreign_architecture = architecture_name(*file.elf);
    } else if (matches_any_glob(never_opened, name)) {
      return;
    } else if (optional_.contains(file.install_path)) {
      found_.optional.push_back(file.archive_path);
    } else if (const Waiver* waiver = waiver_for(file)) {
      found_.waived.push_back(fmt::format("{} ({})", file.archive_path, waiver->reason));
      found_.waived_names.push_back(name);
      if (!module.empty()) found_.waived_names.push_back(module);
    } else if (file.elf->kind == ElfKind::executable) {
      if (can_start_without_running(file)) found_.programs.push_back({{"start", path}});
    } else if (module.empty()) {
      const bool is_needed = needed_.contains(name) || needed_.contains(file.elf->soname);
      (is_needed ? dependencies_ : found_.libraries).push_back({"open", path});
      found_.has_extension_modules |= facts_.modules.contains(file.archive_path);
    } else if (suits_python(name.substr(name.find('.')))) {
      modules_.push_back({"import", module, path});
      found_.has_extension_modules = true;
    } else {
      found_.unimportable.emplace(module, file.archive_path);
    }
  }

  // Whether this Python would take NAME.abi3.so or NAME.cpython-311-x86_64-linux-gnu.so for NAME. With no
  // Python, the imports are not run in any case.
  bool suits_python(const std::string& suffix) const {
    const Python* python = workspace_.python();
    return python == nullptr || std::ranges::count(python->module_suffixes, suffix) > 0;
  }

  // A plugin's entry point that names a module of another project is skipped, since it is up to that project
  // to load it.
  void add_imports() {
    const auto is_native = [&](const std::string& name) {
      return std::ranges::any_of(facts_.modules, [&](const auto& module) { return module.second == name; });
    };
    for (const std::string& top : facts_.top_modules) {
      // An extension module is among `modules_` if it can be imported here.
      if (is_native(top) && std::ranges::count(modules_, top, &ProbeStep::subject) == 0) continue;
      if (const Waiver* waiver = waiver_for(top)) {
        found_.waived.push_back(fmt::format("{} ({})", top, waiver->reason));
      } else {
        found_.imports.push_back({{"import", top}});
      }
    }
    for (const EntryPoint& point : facts_.entry_points) {
      Start* start = start_of(point.module);
      const bool is_reference =
          !point.module.empty() && !matches_glob("*[ /=]*", point.module + point.attribute);
      if (waiver_for(point.module) || (point.is_command() && waiver_for(point.name))) continue;
      if (!point.is_command() && (start == nullptr || !is_reference)) continue;
      if (start == nullptr) start = &found_.imports.emplace_back();
      start->push_back(
          {point.is_command() ? "command" : "resolve",
           point.name + " = " + point.module + (point.attribute.empty() ? "" : ":" + point.attribute)});
    }
    for (const ProbeStep& module : modules_) {
      Start* start = start_of(module.subject);
      if (start == nullptr) continue;
      if (start->front().subject == module.subject)
        start->front() = module;
      else if (std::ranges::count(*start, module.subject, &ProbeStep::subject) == 0)
        start->push_back(module);
    }
  }

  // Adds the commands that are Python scripts. Those that an installer generates for entry points are
  // skipped, since add_imports() covers them.
  void add_scripts() {
    Start scripts;
    for (const PackageFile& file : workspace_.package().files) {
      const fs::path path = workspace_.prefix / file.install_path;
      const std::string name = path.filename();
      if (workspace_.package().python.kind == PythonAbi::Kind::none ||
          path.parent_path() != workspace_.prefix / "bin" || file.elf || !file.link_target.empty() ||
          !is_python_script(file.content) || waiver_for(file) ||
          std::ranges::count(facts_.entry_points, name, &EntryPoint::name) > 0)
        continue;
      scripts.push_back({"script", path});
    }
    if (!scripts.empty()) found_.imports.push_back(scripts);
  }

  Start* start_of(const std::string& module) {
    for (Start& start : found_.imports)
      if (lies_in(module, start.front().subject)) return &start;
    return nullptr;
  }

  const Workspace& workspace_;
  const PackageFacts& facts_;
  std::set<std::string> needed_;
  std::set<std::string> optional_;
  Start dependencies_;
  Start modules_;
  Loadable found_;
};

}  // namespace

std::string module_name(const PackageFile& file, const Workspace& workspace) {
  const auto found = workspace.described->facts.modules.find(file.archive_path);
  return found == workspace.described->facts.modules.end() ? "" : found->second;
}

Loadable find_loadable(const Workspace& workspace) { return Finder(workspace).run(); }

Start steps_for(const std::string& target, Start steps, const Workspace& workspace) {
  const std::set<fs::path> lacking = files_without_code(target, workspace);
  std::erase_if(steps, [&](const ProbeStep& step) {
    const fs::path file = step.is_pythons() ? step.file : fs::path(step.subject);
    return !lacking.empty() && !file.empty() &&
           std::ranges::any_of(with_needed({file}, workspace), [&](const fs::path& each) {
             return lacking.contains(fs::weakly_canonical(each));
           });
  });
  return steps;
}

std::string describe_step(const ProbeStep& step, const Workspace& workspace) {
  const std::map<std::string, std::string> words = {{"import", "importing "},
                                                    {"command", "finding the command "},
                                                    {"resolve", "finding the entry point "},
                                                    {"script", "reading the command "},
                                                    {"start", "starting "}};
  return (words.contains(step.verb) ? words.at(step.verb) : "loading ") +
         workspace.without_prefix(step.subject);
}

}  // namespace rockpack
