// Edits the dynamic entries, and the names in their string table. A new name goes into the bytes of a dropped
// one if it fits. Otherwise the table grows, and layout.cc finds it a new place.
#include <algorithm>

#include "base/text.h"
#include "rpath/draft.h"
#include "rpath/dynamic_tables.h"

namespace rockpack::elf {
namespace {

bool holds_a_name(uint64_t tag) {
  return tag == DT_NEEDED || tag == DT_SONAME || tag == DT_RPATH || tag == DT_RUNPATH ||
         tag == DT_AUXILIARY || tag == DT_FILTER || tag == DT_AUDIT || tag == DT_DEPAUDIT || tag == DT_CONFIG;
}

struct Entry : DynamicEntry {
  std::string name;
  bool has_new_name = false;  // If so, `value` is not yet an index into the string table.
};

using Entries = std::vector<Entry>;

void rename(Entry& entry, const std::string& name) {
  entry.has_new_name |= entry.name != name;
  entry.name = name;
}

// Leaves one entry with this tag, or none for an empty name.
void set_name(Entries& entries, uint64_t tag, const std::string& name) {
  const auto has_tag = [&](const Entry& entry) { return entry.tag == tag; };
  if (name.empty()) {
    std::erase_if(entries, has_tag);
  } else if (const auto first = std::ranges::find_if(entries, has_tag); first != entries.end()) {
    rename(*first, name);
    entries.erase(std::remove_if(first + 1, entries.end(), has_tag), entries.end());
  } else {
    const auto after_needed =
        std::ranges::find_if(entries, [](const Entry& entry) { return entry.tag != DT_NEEDED; });
    entries.insert(after_needed, {{tag}, name, true});
  }
}

void edit_needed(Entries& entries, const ElfEdits& edits) {
  for (const std::string& name : edits.remove_needed)
    std::erase_if(entries, [&](const Entry& entry) { return entry.tag == DT_NEEDED && entry.name == name; });
  for (Entry& entry : entries)
    if (entry.tag == DT_NEEDED && edits.replace_needed.contains(entry.name))
      rename(entry, edits.replace_needed.at(entry.name));
  // By default new libraries go first, as with patchelf, so that their symbols take precedence.
  size_t added = 0;
  for (size_t i = 0; edits.adds_needed_last && i < entries.size(); ++i)
    if (entries[i].tag == DT_NEEDED) added = i + 1;
  for (const std::string& name : edits.add_needed) {
    const auto is_it = [&](const Entry& entry) { return entry.tag == DT_NEEDED && entry.name == name; };
    if (std::ranges::none_of(entries, is_it))
      entries.insert(entries.begin() + added++, {{DT_NEEDED}, name, true});
  }
}

void edit_other_needs(Entries& entries, const std::map<std::string, std::string>& new_names) {
  for (Entry& entry : entries) {
    const bool is_list = entry.tag == DT_AUDIT || entry.tag == DT_DEPAUDIT;
    if (!is_list && entry.tag != DT_FILTER && entry.tag != DT_AUXILIARY) continue;
    const std::vector<std::string> old_names = split(entry.name, is_list ? ":" : "");
    std::vector<std::string> names = old_names;
    for (std::string& name : names)
      if (new_names.contains(name)) name = new_names.at(name);
    if (names != old_names) rename(entry, join(names, ":"));
  }
}

Entry& entry_with_tag(Entries& entries, uint64_t tag) {
  const auto found = std::ranges::find(entries, tag, &Entry::tag);
  return found == entries.end() ? entries.emplace_back(Entry{{tag}}) : *found;
}

Entries edited_entries(const ElfFile& file, const ElfEdits& edits) {
  Entries entries;
  for (const DynamicEntry& entry : file.dynamic)
    entries.push_back({entry, holds_a_name(entry.tag) ? file.dynamic_text(entry.value) : ""});
  edit_needed(entries, edits);
  edit_other_needs(entries, edits.replace_other_needs);
  if (edits.skips_default_folders) entry_with_tag(entries, DT_FLAGS_1).value |= DF_1_NODEFLIB;
  if (edits.adds_debug_entry) entry_with_tag(entries, DT_DEBUG);
  if (edits.soname) set_name(entries, DT_SONAME, *edits.soname);
  if (edits.rpath || edits.runpath) {
    set_name(entries, DT_RPATH, edits.rpath.value_or(""));
    set_name(entries, DT_RUNPATH, edits.runpath.value_or(""));
  }
  return entries;
}

// The string table indexes of all symbol and version names, which must not be overwritten. Even the old name
// of a renamed symbol stays in the table.
std::vector<uint64_t> fixed_names(const ElfFile& file, const std::vector<NeededVersions>& needs) {
  std::vector<uint64_t> names;
  file.for_each<Symbol>(symbol_table(file),
                        [&](const Symbol& symbol, uint64_t) { names.push_back(symbol.name); });
  for (const DefinedVersion& version : defined_versions(file)) {
    names.push_back(version.name);
    names.insert(names.end(), version.parents.begin(), version.parents.end());
  }
  for (const NeededVersions& need : needs)
    for (const Version& version : need.versions) names.push_back(version.name);
  return names;
}

}  // namespace

void edit_dynamic_entries(Draft& draft, const ElfEdits& edits) {
  const ElfFile& file = draft.source;
  Entries entries = edited_entries(file, edits);
  const std::vector<SymbolChange> symbols = find_symbol_changes(file, edits);
  const auto is_unchanged = [](const Entry& entry, const DynamicEntry& old) {
    return !entry.has_new_name && entry.tag == old.tag && entry.value == old.value;
  };
  if (std::ranges::equal(entries, file.dynamic, is_unchanged) && symbols.empty()) return;

  const std::vector<NeededVersions> needs = needed_versions(file);
  std::vector<uint64_t> in_use = fixed_names(file, needs);
  // A replaced library is renamed in the version needs too, since the loader matches those by name. A removed
  // library keeps its version needs, as with patchelf.
  std::map<uint64_t, std::string> renamed_needs;
  for (const NeededVersions& need : needs) {
    const auto renamed = edits.replace_needed.find(file.dynamic_text(need.library));
    if (renamed != edits.replace_needed.end()) {
      renamed_needs[need.library_field] = renamed->second;
    } else {
      in_use.push_back(need.library);
    }
  }
  for (const Entry& entry : entries)
    if (holds_a_name(entry.tag) && !entry.has_new_name) in_use.push_back(entry.value);

  const Range old_table = file.strings();
  StringTable table(file.content.slice(old_table.start, old_table.size), std::move(in_use));
  for (const DynamicEntry& entry : file.dynamic)
    if (holds_a_name(entry.tag)) table.release(entry.value);
  for (Entry& entry : entries)
    if (entry.has_new_name) entry.value = table.add(entry.name);
  Patches patches;
  for (const auto& [field, name] : renamed_needs) patches[field] = file.encoding.bytes(table.add(name), 4);
  change_symbols(file, symbols, table, patches);

  draft.content = patched(draft.content, patches, file.name);
  draft.strings = table.content();
  draft.dynamic.clear();
  for (const Entry& entry : entries)
    draft.dynamic.push_back({entry.tag, entry.tag == DT_STRSZ ? draft.strings->size() : entry.value});
}

}  // namespace rockpack::elf
