#include "rpath/symbols.h"

#include <llvm/Demangle/Demangle.h>

#include <algorithm>
#include <cstddef>

#include "base/text.h"
#include "rpath/dynamic_tables.h"

namespace rockpack {
namespace elf {
namespace {

constexpr uint64_t hidden_version = 0x8000;

// For each number in DT_VERSYM, a symbol with only its version and library filled in.
std::map<uint64_t, DynamicSymbol> versions_by_number(const ElfFile& file) {
  std::map<uint64_t, DynamicSymbol> versions;
  for (const DefinedVersion& version : defined_versions(file))
    if (!version.names_the_file) versions[version.number] = {.version = file.dynamic_text(version.name)};
  for (const NeededVersions& need : needed_versions(file))
    for (const Version& version : need.versions)
      versions[version.number & ~hidden_version] = {.version = file.dynamic_text(version.name),
                                                    .library = file.dynamic_text(need.library)};
  return versions;
}

DynamicSymbols read_dynamic_symbols(const ElfFile& file, bool with_exports) {
  DynamicSymbols result;
  const std::vector<Symbol> symbols = dynamic_symbols(file);
  if (symbols.empty()) return result;
  const std::string names = file.read(file.strings());
  std::string numbers;
  if (const auto address = file.tag(DT_VERSYM))
    numbers = file.read({file.offset_of({*address, symbols.size() * 2}), symbols.size() * 2});
  std::map<uint64_t, DynamicSymbol> versions = versions_by_number(file);

  for (size_t i = 1; i < symbols.size(); ++i) {
    const Symbol& symbol = symbols[i];
    const bool defined = symbol.section != SHN_UNDEF;
    if (ELF64_ST_BIND(symbol.info) == STB_LOCAL || symbol.name == 0) continue;
    if (defined && !with_exports && file.kind != ElfKind::executable) continue;
    if (symbol.name >= names.size()) file.corrupt("a symbol's name lies outside its string table");
    const uint64_t number = numbers.empty() ? 0 : file.encoding.number({&numbers[i * 2], 2});
    DynamicSymbol found = versions[number & ~hidden_version];
    found.name = &names[symbol.name];
    found.weak = ELF64_ST_BIND(symbol.info) == STB_WEAK;
    found.default_version = !(number & hidden_version);
    // With a copy relocation, a program defines its own copy of a library's variable. It still needs the
    // library's for the initial value, so the symbol is both an export and an import.
    if (!defined || !found.library.empty()) result.imports.push_back(found);
    if (defined) result.exports.push_back(std::move(found));
  }
  return result;
}

}  // namespace
}  // namespace elf

DynamicSymbols read_symbols(const Content& content, const std::string& file) {
  return elf::read_dynamic_symbols(elf::ElfFile(content, file), true);
}

std::vector<DynamicSymbol> read_imports(const Content& content, const std::string& file) {
  return elf::read_dynamic_symbols(elf::ElfFile(content, file), false).imports;
}

bool has_module_entry_point(const Content& content, const std::string& file, const std::string& module) {
  const std::vector<std::string> names{"PyInit_" + module, "PyModExport_" + module};
  return std::ranges::any_of(read_symbols(content, file).exports, [&](const DynamicSymbol& symbol) {
    return symbol.name.starts_with("Py") && matches_any_glob(names, symbol.name);
  });
}

std::optional<std::vector<DynamicSymbol>> read_device_exports(const Content& content,
                                                              const std::string& file) {
  using namespace elf;
  // ElfFile jumps around in a file, which is slow in a compressed stream. So it is given a copy that has only
  // the first page and the data segments up to the dynamic entries, and zeros elsewhere. The section headers
  // lie at the end, so the copy's header says that there are none.
  constexpr uint64_t first_page = 4096;
  uint64_t read = std::min(first_page, content.size());
  Content copy = Content::of_zeros(content.size()).overwritten(0, Content::of_bytes(content.read(0, read)));
  copy = copy.overwritten(offsetof(Elf64_Ehdr, e_shoff), Content::of_zeros(8))
             .overwritten(offsetof(Elf64_Ehdr, e_shnum), Content::of_zeros(4));
  const Tables tables = read_tables(copy, file);
  const Segment* dynamic = find_segment(tables, PT_DYNAMIC);
  if (dynamic == nullptr) return std::nullopt;
  for (const Segment& segment : tables.segments) {
    const uint64_t start = std::max(read, segment.offset);
    const uint64_t end = segment.offset + segment.file_size;
    if (segment.type != PT_LOAD || (segment.flags & PF_X) != 0 || segment.offset > dynamic->offset ||
        end <= start)
      continue;
    if (end > content.size()) throw_corrupt(file, "it ends inside a segment");
    copy = copy.overwritten(start, Content::of_bytes(content.read(start, end - start)));
    read = end;
  }
  ElfFile elf(copy, file);
  elf.read_dynamic();
  return read_dynamic_symbols(elf, true).exports;
}

std::string function_at(const Content& content, uint64_t address, const std::string& file) {
  using namespace elf;
  const ElfFile elf(content, file);
  std::string name;
  for (const SectionHeader& table : elf.sections) {
    if ((table.type != SHT_SYMTAB && table.type != SHT_DYNSYM) || table.link >= elf.sections.size()) continue;
    elf.for_each<Symbol>(file_range(table), [&](const Symbol& symbol, uint64_t) {
      if (name.empty() && ELF64_ST_TYPE(symbol.info) == STT_FUNC && address - symbol.value < symbol.size)
        name = elf.text(file_range(elf.sections[table.link]), symbol.name);
    });
  }
  return name;
}

std::string demangle(const std::string& name) { return name.starts_with("_Z") ? llvm::demangle(name) : name; }

}  // namespace rockpack
