// The closure of a package is every library that its files need or open, directly or through other libraries.
// This class decides who provides each of them at run time, and bundles those that nobody else does. Its
// functions are spread over four files, as the comments below say.
#pragma once

#include <deque>
#include <set>

#include "core/stage/providers.h"

namespace rockpack {

// What the packages of one build share while they are staged.
struct StageContext {
  const Rules& rules;
  std::optional<RocmTree> tree;
  LoaderSettings loader;
  Environment& environment;
  std::set<std::string> used_excludes;
  Diagnostics diagnostics;
};

class Closure {
 public:
  Closure(StagedPackage& package, std::vector<const StagedPackage*> siblings, StageContext& context);

  void complete();

 private:
  // closure.cc: the libraries that ELF headers ask for.
  void find_distributions();
  std::vector<FileId> inputs_in_load_order() const;
  void visit(FileId file, Requester loaded);
  void resolve_visited();
  void resolve_needed(FileId file, const std::string& name);
  void resolve_optional(FileId file, const std::string& name);
  std::optional<Provider> provide(const std::string& name, FileId wanted_by, Reason::Kind reason);
  std::optional<Provider> own_library(const std::string& name, const Resolution& resolution,
                                      FileId wanted_by);
  bool is_other_library(FileId bundled, const Requester& found);
  bool differ(const Requester& one, const Requester& other, std::set<fs::path>& compared);
  void note_if_built_against_another(FileId own, FileId wanted_by, const LoadedFile& found);
  std::optional<Provider> from_provider(const std::string& name, const Resolution& resolution,
                                        FileId wanted_by);
  Provider bundle(const Requester& library, const Reason& reason);
  void report_missing(const std::string& name, FileId wanted_by, Reason::Kind reason);
  Provider real_file(Provider provider) const;

  // externals.cc: the libraries that are left to the user's machine.
  bool match_excludes(const std::string& name, const Resolution& resolution);
  std::optional<Provider> left_out(const std::string& name, const Resolution& resolution);
  void keep_way_to_external(FileId file, const std::string& name);
  void declare_opened_externals();
  bool is_interpreter_of(FileId file, const std::string& name) const;
  void unlink_helpers_from_python();

  // companions.cc: the libraries and data that no ELF header shows.
  void add_companions(FileId file);
  void take_split_code(FileId file);
  void open_by_name(FileId file, const std::string& pattern, bool required);
  bool belongs_with(const std::string& name, FileId opener) const;
  std::vector<std::string> names_for(const std::string& pattern, FileId opener);
  std::optional<Provider> provide_by_name(const std::string& name, FileId opener, Reason::Kind reason);
  Provider add_stub(const std::string& name, const LibraryUse& real, FileId opener, Reason::Kind reason);
  void add_data(FileId file, const std::string& pattern);
  void add_includes();
  bool is_included(const std::string& name) const;

  // opened_names.cc: names that code opens, and that a format would take away.
  void keep_opened_names();
  void keep_bare_name(const std::string& name, FileId library, FileId opener);
  void keep_name_for_scripts(const std::string& name, FileId library);
  void warn_of_old_name(const std::string& name, FileId opener);

  StagedPackage& package_;
  const PackageConfig& config_;
  StageContext& context_;
  LibrarySearch search_;
  Providers providers_;
  std::vector<FileId> inputs_;          // The package's own programs and libraries.
  std::map<FileId, Requester> loaded_;  // Each file that was reached, as the loader would reach it.
  std::deque<FileId> unresolved_;       // Reached files whose needs are not resolved yet.
  // The package's libraries that the current input has loaded so far, by name.
  std::map<std::string, FileId> in_process_;
  std::set<std::string> reported_;  // Keeps a problem from being reported twice.
};

}  // namespace rockpack
