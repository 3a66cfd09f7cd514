// Decides who supplies each library that a package's files ask for, and bundles those that nobody else does.
#pragma once

#include <deque>
#include <set>

#include "core/stage/providers.h"

namespace rockpack {

// What the packages of one build share while they are staged.
struct StageContext {
  const Rules& rules;
  std::optional<RocmTree> tree;
  PythonDistributions distributions;
  CondaPackages conda;
  std::set<std::string> used_excludes;
  Diagnostics& diagnostics;
};

class Closure {
 public:
  Closure(StagedPackage& package, std::vector<const StagedPackage*> siblings, StageContext& context);

  void complete();

 private:
  // closure.cc: what ELF headers ask for.
  void find_distributions();
  std::vector<size_t> inputs_in_load_order() const;
  void visit(size_t index, Requester loaded);
  void link_visited();
  void link_needed(size_t index, const std::string& name);
  std::optional<Provider> provide(const std::string& name, size_t wanted_by, Reason::Kind reason);
  std::optional<Provider> own_library(const std::string& name, const Resolution& resolution,
                                      size_t wanted_by);
  std::optional<Provider> left_out(const std::string& name, const Resolution& resolution);
  std::optional<Provider> supplied(const std::string& name, const Resolution& resolution, size_t wanted_by);
  Provider bundle(const Requester& library, const Reason& reason);
  void report_missing(const std::string& name, size_t wanted_by, Reason::Kind reason);
  Provider real_file(Provider provider) const;

  // companions.cc: what they do not show.
  void add_companions(size_t index);
  void open_by_name(size_t index, const std::string& pattern, bool required);
  bool belongs_with(const std::string& name, size_t opener) const;
  std::vector<std::string> names_for(const std::string& pattern, size_t opener);
  std::optional<Provider> provide_by_name(const std::string& name, size_t opener, Reason::Kind reason);
  Provider add_stub(const std::string& name, const Link& real, size_t opener, Reason::Kind reason);
  void add_data(size_t index, const std::string& pattern);
  void add_includes();
  bool is_included(const std::string& name) const;

  StagedPackage& package_;
  const PackageConfig& config_;
  StageContext& context_;
  LibrarySearch search_;
  Providers providers_;
  std::vector<size_t> inputs_;          // The package's own programs and libraries.
  std::map<size_t, Requester> loaded_;  // Each entry that was reached, as the loader would reach it.
  std::deque<size_t> unlinked_;
  std::set<std::string> reported_;
};

}  // namespace rockpack
