// The `symbols` check: every strong undefined symbol must be defined by something that is loaded with it. The
// dynamic loader looks a symbol up in everything that was mapped along with the first file, so a library may
// use what its parent or its parent's other libraries define. Each import is therefore judged once in each
// scope that has its file.
#include "rpath/symbols.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/parallel.h"
#include "base/text.h"
#include "core/check/finding_list.h"
#include "core/check/hip_release.h"
#include "formats/manylinux.h"
#include "formats/stable_abi.h"

namespace rockpack {
namespace {

using Owner = Binary::Owner;

struct Definition {
  const Binary* binary = nullptr;
  std::string version;
};

// Only the names that the package imports are kept, since a few libraries export a hundred thousand others.
using Definitions = std::unordered_map<std::string, std::vector<Definition>>;
using Imports = std::map<const Binary*, std::vector<DynamicSymbol>>;

Imports read_strong_imports(const SimulatedInstall& install) {
  Imports imports;
  std::vector<Imports::value_type*> slots;
  for (const Binary& binary : install.binaries())
    if (binary.owner == Owner::package) slots.push_back(&*imports.try_emplace(&binary).first);
  parallel_for(slots.size(), [&](size_t i) {
    auto& [binary, symbols] = *slots[i];
    symbols = read_imports(binary->content, binary->name);
    std::erase_if(symbols, [](const DynamicSymbol& symbol) { return symbol.weak; });
  });
  return imports;
}

Definitions read_definitions(const SimulatedInstall& install, const Imports& imports) {
  Definitions definitions;
  for (const auto& [binary, symbols] : imports)
    for (const DynamicSymbol& symbol : symbols) definitions.try_emplace(symbol.name);

  // A sibling's program may be what opens this package's plugins.
  std::vector<const Binary*> binaries;
  for (const Binary& binary : install.binaries())
    if (install.is_mapped(binary) || binary.elf->kind == ElfKind::executable) binaries.push_back(&binary);

  std::vector<std::vector<DynamicSymbol>> exports(binaries.size());
  parallel_for(binaries.size(), [&](size_t i) {
    for (DynamicSymbol& symbol : read_symbols(binaries[i]->content, binaries[i]->name).exports)
      if (definitions.contains(symbol.name)) exports[i].push_back(std::move(symbol));
  });
  for (size_t i = 0; i < binaries.size(); ++i)
    for (const DynamicSymbol& symbol : exports[i])
      definitions[symbol.name].push_back({binaries[i], symbol.version});
  return definitions;
}

bool has_version(const Definition& definition, const DynamicSymbol& import) {
  return import.version.empty() || definition.version.empty() || definition.version == import.version;
}

std::string display_name(const DynamicSymbol& symbol) {
  return demangle(symbol.name) + (symbol.version.empty() ? "" : "@" + symbol.version);
}

class SymbolCheck {
 public:
  SymbolCheck(const SimulatedInstall& install, FindingList& findings)
      : install_(install),
        findings_(findings),
        imports_(read_strong_imports(install)),
        definitions_(read_definitions(install, imports_)) {}

  std::string run() {
    for (const Scope& scope : install_.scopes()) {
      const std::set<const Binary*> members(scope.files.begin(), scope.files.end());
      for (const Binary* binary : scope.files) {
        if (binary->owner != Owner::package) continue;
        for (const DynamicSymbol& symbol : imports_.at(binary))
          if (!is_supplied(symbol, scope, members)) judge(*binary, symbol, scope);
      }
    }
    size_t count = 0;
    for (const auto& [binary, symbols] : imports_) count += symbols.size();
    std::string summary = count_of(count, "import");
    if (allowed_ > 0) summary += fmt::format(", {} allowed by a waiver", allowed_);
    if (!unseen_.empty())
      summary += "; not judged: those from " + join({unseen_.begin(), unseen_.end()}, ", ");
    return summary;
  }

 private:
  bool is_supplied(const DynamicSymbol& symbol, const Scope& scope,
                   const std::set<const Binary*>& members) const {
    const auto is_in_scope = [&](const Definition& definition) {
      return members.contains(definition.binary) && has_version(definition, symbol);
    };
    if (std::ranges::any_of(definitions_.at(symbol.name), is_in_scope)) return true;
    // A symbol with a version from a platform library is left to the `platform` check, since the user's
    // system may have other versions than this machine. That does not hold if a package installs its own copy
    // of the library.
    if (is_platform_library(symbol.library)) {
      const auto library = scope.by_name.find(symbol.library);
      return library == scope.by_name.end() || library->second->install_path.empty();
    }
    const auto is_python = [](const std::string& name) { return name.starts_with("libpython3"); };
    const bool has_python = scope.root->elf->kind == ElfKind::shared_library ||
                            std::ranges::any_of(scope.files, [&](const Binary* binary) {
                              return std::ranges::any_of(binary->elf->needed, is_python);
                            });
    return has_python && is_python_symbol(symbol.name);
  }

  // The libraries that may define the symbol but cannot be read here. If there are any, the symbol is not
  // judged. The `libraries` check reports those that are missing.
  static std::vector<std::string> unreadable_sources(const Binary& binary, const DynamicSymbol& symbol,
                                                     const Scope& scope) {
    std::vector<std::string> names(scope.unseen.begin(), scope.unseen.end());
    // A symbol with no version cannot come from a library that has versions.
    std::erase_if(names, [&](const std::string& name) {
      const std::vector<VersionNeed>& needs = binary.elf->version_needs;
      return is_platform_library(name) &&
             std::ranges::find(needs, name, &VersionNeed::library) != needs.end();
    });
    for (const Unreached& unreached : scope.unreached)
      if (!unreached.elsewhere) names.push_back(unreached.name);
    if (!symbol.library.empty())
      std::erase_if(names, [&](const std::string& name) { return name != symbol.library; });
    return names;
  }

  void judge(const Binary& binary, const DynamicSymbol& symbol, const Scope& scope) {
    const std::vector<std::string> unreadable = unreadable_sources(binary, symbol, scope);
    unseen_.insert(unreadable.begin(), unreadable.end());
    if (!unreadable.empty() || reported_.contains({&binary, symbol.name})) return;
    if (install_.terms.allows_symbol(symbol.name)) {
      ++allowed_;
    } else if (is_plugin(scope) && is_supplied_in_another_scope(binary, symbol)) {
      return;
    } else if (!report_definition_elsewhere(binary, symbol, scope)) {
      report_undefined(binary, symbol, scope);
    }
    reported_.emplace(&binary, symbol.name);
  }

  // A plugin is a library that nothing links to and that is no extension module. It may rely on the symbols
  // of the program that opens it, or of a library that was opened globally.
  bool is_plugin(const Scope& scope) const {
    return scope.root->elf->kind == ElfKind::shared_library && !install_.is_module(*scope.root);
  }

  // Whether a plugin can use the symbols of `definer`. It sees those of the program that opens it, and of
  // that program's libraries. It does not see those of extension modules and their libraries, which Python
  // opens with RTLD_LOCAL.
  bool is_seen_by_plugin(const Binary& definer, const Binary& plugin) const {
    const auto is_programs = [&](const Binary& program) {
      return program.elf->kind == ElfKind::executable &&
             (&program == &definer || std::ranges::count(program.elf->needed, definer.elf->soname) > 0);
    };
    const auto has_it = [&](const Scope& scope) {
      return scope.root->elf->kind == ElfKind::executable && scope.loaded.contains(&definer);
    };
    if (std::ranges::any_of(install_.binaries(), is_programs) ||
        std::ranges::any_of(install_.scopes(), has_it))
      return true;
    // If the rules say that a ROCm library opens this plugin by name, that library is trusted to provide for
    // it.
    const auto opens_it = [&](const LibraryRule& rule) {
      return matches_any_glob(rule.opens, plugin.library_name()) ||
             matches_any_glob(rule.may_open, plugin.library_name());
    };
    if (std::ranges::any_of(install_.rules.libraries, opens_it)) return true;
    // In a package with no extension modules, a library that calls dlopen is one that users' programs link
    // to, so its plugins see its symbols.
    return install_.facts.modules.empty() && imports_.contains(&definer) &&
           std::ranges::count(imports_.at(&definer), "dlopen", &DynamicSymbol::name) > 0;
  }

  // Handles a symbol that is defined, but outside the scope. That is an error unless a plugin can see it.
  // Returns false if nothing defines the symbol at all.
  bool report_definition_elsewhere(const Binary& binary, const DynamicSymbol& symbol, const Scope& scope) {
    const Binary* definer = nullptr;
    for (const Definition& definition : definitions_.at(symbol.name)) {
      if (!has_version(definition, symbol)) continue;
      if (is_plugin(scope) && is_seen_by_plugin(*definition.binary, *scope.root)) return true;
      if (!definer) definer = definition.binary;
    }
    if (!definer) return false;
    findings_.error(
        fmt::format("{} needs {}, which nothing that is loaded with it defines", binary.name,
                    display_name(symbol)),
        {fmt::format("{} defines it, but {} does not load that", definer->name, scope.root->name)},
        fmt::format("link against {}; if it is always opened first with RTLD_GLOBAL, {}",
                    definer->file_name(), how_to_allow));
    return true;
  }

  // A plugin that links to the library which opens it finds that library already loaded, along with the rest
  // of its scope. MKL's kernels find its core in this way.
  bool is_supplied_in_another_scope(const Binary& binary, const DynamicSymbol& symbol) const {
    return std::ranges::any_of(install_.scopes(), [&](const Scope& scope) {
      const auto is_member = [&](const Binary* each) { return std::ranges::count(scope.files, each) > 0; };
      return is_member(&binary) &&
             std::ranges::any_of(definitions_.at(symbol.name), [&](const Definition& each) {
               return is_member(each.binary) && has_version(each, symbol);
             });
    });
  }

  // What the rules, or its version, say about a HIP symbol. Empty for any other.
  std::vector<std::string> explain_by_release(const DynamicSymbol& symbol, const Scope& scope) const {
    SymbolRule known{.since = release_of_symbol_version(symbol.version)};
    for (const SymbolRule& rule : install_.rules.symbols)
      if (matches_glob(rule.match, symbol.name)) known = rule;
    if (known.since.empty() && known.until.empty()) return {};

    std::vector<std::string> facts;
    for (const Binary* binary : scope.files)
      if (const auto runtime = as_hip_runtime(*binary, install_.rules)) facts = {runtime->describe()};
    if (facts.empty()) return {};
    if (!known.since.empty()) facts.push_back("this symbol came with HIP " + known.since);
    if (!known.until.empty()) facts.push_back("this symbol left with HIP " + known.until);
    std::vector<std::string> notes = {join(facts, "; ")};
    if (!known.note.empty()) notes.push_back(known.note);
    return notes;
  }

  void report_undefined(const Binary& binary, const DynamicSymbol& symbol, const Scope& scope) {
    std::string message = fmt::format("{} needs {}, which nothing in the package{} defines", binary.name,
                                      display_name(symbol), others(scope));
    std::vector<std::string> notes = explain_by_release(symbol, scope);
    if (!notes.empty()) {
      findings_.error(
          std::move(message), std::move(notes),
          "build against the headers of the ROCm that you package, or point --rocm at the one you "
          "built with");
      return;
    }

    if (demangle(symbol.name) != symbol.name) notes.push_back("its mangled name is " + symbol.name);
    for (const Definition& definition : definitions_.at(symbol.name))
      notes.push_back(
          fmt::format("{} has it, but as version {}", definition.binary->name, definition.version));
    std::vector<std::string> linked = binary.elf->needed;
    std::erase_if(linked, is_platform_library);
    if (!linked.empty()) notes.push_back("it links to " + join(linked, ", "));
    const std::string fix = demangle(symbol.name).find('<') == std::string::npos
                                ? "package the same build of each library that it was linked against"
                                : "instantiate the template in the library and export it";
    findings_.error(std::move(message), std::move(notes),
                    fmt::format("{}; if something supplies it at run time, {}", fix, how_to_allow));
  }

  static std::string others(const Scope& scope) {
    const auto is_other = [](const Binary* binary) {
      return binary->owner != Owner::package && binary->owner != Owner::platform;
    };
    return std::ranges::any_of(scope.files, is_other) ? " or the libraries that it needs" : "";
  }

  static constexpr const char* how_to_allow = "list it under `verify: allow_symbols:`";

  const SimulatedInstall& install_;
  FindingList& findings_;
  const Imports imports_;
  const Definitions definitions_;
  std::set<std::pair<const Binary*, std::string>> reported_;
  std::set<std::string> unseen_;
  size_t allowed_ = 0;
};

}  // namespace

std::string check_symbols(const SimulatedInstall& install, FindingList& findings) {
  return SymbolCheck(install, findings).run();
}

}  // namespace rockpack
