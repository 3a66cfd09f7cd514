// A payload while it is being staged, with the indexes that staging needs.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "core/model/payload.h"

namespace rockpack {

class StagedPackage {
 public:
  Payload payload;

  const std::string& name() const { return payload.package.name; }
  size_t size() const { return payload.entries.size(); }
  Entry& operator[](size_t index) { return payload.entries[index]; }
  const Entry& operator[](size_t index) const { return payload.entries[index]; }

  // Adding the same source at the same path again changes nothing; another source there is an error.
  // References to entries do not survive this.
  size_t add(Entry entry);
  void add_dependency(const Dependency& dependency);
  void add_external(const External& external);

  // Reads the ELF facts and the device code of the entries that were added since the last call.
  void read_new_entries(const Rules& rules);

  std::optional<size_t> at_path(Area area, const std::string& path) const;
  std::optional<size_t> from_source(const fs::path& real_path) const;
  // Every library, and link to one, by its file name. A library is also there by its SONAME.
  const std::multimap<std::string, size_t>& libraries() const { return libraries_; }
  void add_library_name(const std::string& name, size_t index) { libraries_.emplace(name, index); }

 private:
  std::map<Area, std::unordered_map<std::string, size_t>> by_path_;
  std::unordered_map<std::string, size_t> by_source_;
  std::multimap<std::string, size_t> libraries_;
  size_t entries_read_ = 0;
};

std::string file_name_of(const Entry& entry);

}  // namespace rockpack
