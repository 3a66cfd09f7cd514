// Renames dynamic symbols and clears their versions. The loader finds a symbol by the hash of its name, so
// renaming a defined symbol means rebuilding the hash tables. The GNU table also requires the symbols to be
// sorted by bucket. So the symbols are reordered, and the relocations and the version table have to follow
// them.
#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "rpath/draft.h"
#include "rpath/dynamic_tables.h"

namespace rockpack::elf {
namespace {

using Numbers = std::vector<uint64_t>;
using Names = std::vector<std::string_view>;

uint32_t gnu_hash(std::string_view name) {
  uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  return hash;
}

uint32_t sysv_hash(std::string_view name) {
  uint32_t hash = 0;
  for (const unsigned char letter : name) {
    hash = (hash << 4) + letter;
    hash = (hash ^ (hash >> 28 << 4)) & 0x0fffffff;
  }
  return hash;
}

std::string encoded(const ElfFile& file, const Numbers& numbers, uint64_t size) {
  std::string bytes;
  for (const uint64_t number : numbers) bytes += file.encoding.bytes(number, size);
  return bytes;
}

// The header of a DT_GNU_HASH table, which is four 32-bit words. After it come a Bloom filter, the first
// symbol of each bucket, and the hash of each symbol from `first_hashed` on. The lowest bit of that hash
// marks the last symbol of a bucket.
struct GnuTable {
  uint64_t offset = 0, buckets = 0, first_hashed = 0, filter_words = 0, filter_shift = 0;
};

// None if it holds no symbol.
std::optional<GnuTable> read_gnu_table(const ElfFile& file, uint64_t symbol_count) {
  const auto address = file.tag(DT_GNU_HASH);
  if (!address) return std::nullopt;
  const uint64_t at = file.offset_of({*address, 16});
  const GnuTable table{at, file.number(at, 4), file.number(at + 4, 4), file.number(at + 8, 4),
                       file.number(at + 12, 4)};
  const std::string buckets =
      file.read({at + 16 + table.filter_words * file.encoding.word_size(), table.buckets * 4});
  if (buckets.find_first_not_of('\0') == std::string::npos) return std::nullopt;
  if (table.filter_words == 0 || table.filter_shift >= 32 || table.first_hashed > symbol_count)
    file.corrupt("its hash table has impossible sizes");
  return table;
}

// Rebuilds the table for `names`, and sorts `order` by bucket. `order[i]` is the old index of the symbol that
// ends up at index i.
void write_gnu_table(const ElfFile& file, const GnuTable& table, const Names& names, Numbers& order,
                     Patches& patches) {
  Numbers hashes(names.size());
  std::ranges::transform(names, hashes.begin(), gnu_hash);
  Numbers remainders(names.size());
  std::ranges::transform(hashes, remainders.begin(), [&](uint64_t hash) { return hash % table.buckets; });
  const auto bucket_of = [&](uint64_t symbol) { return remainders[symbol]; };
  std::ranges::stable_sort(std::span(order).subspan(table.first_hashed), {}, bucket_of);

  const uint64_t bits = file.encoding.word_size() * 8;
  Numbers filter(table.filter_words), buckets(table.buckets), chains;
  for (uint64_t i = table.first_hashed; i < order.size(); ++i) {
    const uint64_t hash = hashes[order[i]];
    const uint64_t bucket = bucket_of(order[i]);
    filter[hash / bits % filter.size()] |=
        uint64_t{1} << hash % bits | uint64_t{1} << (hash >> table.filter_shift) % bits;
    if (buckets[bucket] == 0) buckets[bucket] = i;
    const bool ends_chain = i + 1 == order.size() || bucket_of(order[i + 1]) != bucket;
    chains.push_back(hash / 2 * 2 + ends_chain);
  }
  patches[table.offset + 16] =
      encoded(file, filter, bits / 8) + encoded(file, buckets, 4) + encoded(file, chains, 4);
}

// Rebuilds DT_HASH. It holds two counts, the first symbol of each bucket, and for each symbol the next one in
// its bucket.
void write_sysv_table(const ElfFile& file, const Names& names, const Numbers& order, Patches& patches) {
  const auto address = file.tag(DT_HASH);
  if (!address) return;
  const uint64_t word = file.header.machine == EM_S390 ? file.encoding.word_size() : 4;
  const uint64_t count = file.number(file.offset_of({*address, 2 * word}), word);
  if (count == 0 || count > file.content.size()) file.corrupt("its hash table has impossible sizes");
  const uint64_t offset = file.offset_of({*address + 2 * word, (count + order.size()) * word});
  Numbers buckets(count), chains(order.size());
  for (uint64_t i = 1; i < order.size(); ++i)
    chains[i] = std::exchange(buckets[sysv_hash(names[order[i]]) % count], i);
  patches[offset] = encoded(file, buckets, word) + encoded(file, chains, word);
}

void renumber_relocations(const ElfFile& file, const Numbers& order, Patches& patches) {
  Numbers new_index(order.size());
  for (uint64_t i = 0; i < order.size(); ++i) new_index[order[i]] = i;
  const int type_bits = file.encoding.is_64bit ? 32 : 8;
  const uint64_t word = file.encoding.word_size();
  for (const auto& [offsets, entry_size] : relocation_tables(file)) {
    // Most relocations name no symbol, so the table is taken in parts and only those that change are kept.
    const uint64_t step = 2048 * entry_size;
    for (uint64_t start = 0; start < offsets.size; start += step) {
      std::string part = file.read({offsets.start + start, std::min(step, offsets.size - start)});
      bool is_changed = false;
      for (uint64_t at = word; at + word <= part.size(); at += entry_size) {
        const uint64_t info = file.encoding.number(std::string_view(part).substr(at, word));
        const uint64_t index = symbol_index(file, {.info = info});
        if (index >= order.size()) file.corrupt("a relocation names a symbol that it lacks");
        if (new_index[index] == index) continue;
        part.replace(at, word, file.encoding.bytes(info ^ (index ^ new_index[index]) << type_bits, word));
        is_changed = true;
      }
      if (is_changed) patches[offsets.start + start] = std::move(part);
    }
  }
}

// The result points into `strings`, which holds the dynamic string table.
Names names_of(const ElfFile& file, const std::vector<Symbol>& symbols, std::string_view strings) {
  Names names;
  names.reserve(symbols.size());
  for (const Symbol& symbol : symbols) {
    const size_t end = strings.find('\0', symbol.name);
    if (end == std::string_view::npos) file.corrupt("a name reaches past the end of its string table");
    names.push_back(strings.substr(symbol.name, end - symbol.name));
  }
  return names;
}

}  // namespace

std::vector<SymbolChange> find_symbol_changes(const ElfFile& file, const ElfEdits& edits) {
  if (edits.rename_imports.empty() && edits.rename_symbols.empty() && edits.clear_versions.empty()) return {};
  const std::vector<Symbol> symbols = dynamic_symbols(file);
  if (symbols.empty()) return {};
  using NewNames = std::unordered_map<std::string_view, std::string_view>;
  const NewNames for_imports(edits.rename_imports.begin(), edits.rename_imports.end());
  const NewNames for_any(edits.rename_symbols.begin(), edits.rename_symbols.end(),
                         edits.rename_symbols.size());
  std::unordered_set<std::string_view> unversioned;
  if (file.tag(DT_VERSYM)) unversioned.insert(edits.clear_versions.begin(), edits.clear_versions.end());

  const std::string strings = file.read(file.strings());
  std::vector<SymbolChange> changes;
  for (uint64_t index = 0; const std::string_view name : names_of(file, symbols, strings)) {
    SymbolChange change{.index = index++, .clears_version = unversioned.contains(name)};
    if (symbols[change.index].section == SHN_UNDEF && for_imports.contains(name)) {
      change = {change.index, for_imports.at(name), true};
    } else if (const auto renamed = for_any.find(name); renamed != for_any.end()) {
      change.name = renamed->second;
    }
    if (change.name || change.clears_version) changes.push_back(change);
  }
  return changes;
}

void change_symbols(const ElfFile& file, const std::vector<SymbolChange>& changes, StringTable& strings,
                    Patches& patches) {
  if (changes.empty()) return;
  const std::vector<Symbol> old_symbols = dynamic_symbols(file);
  const uint64_t count = old_symbols.size();
  const auto version_table = file.tag(DT_VERSYM);
  const uint64_t versions_at = version_table ? file.offset_of({*version_table, 2 * count}) : 0;
  const std::optional<GnuTable> gnu_table = read_gnu_table(file, count);
  Numbers order(count);
  std::iota(order.begin(), order.end(), 0);

  // The hash tables matter only for symbols that a lookup can find. An import is not one, unless a program
  // gives it an address of its own, as it does for a function whose address it takes.
  const bool renames_findable = std::ranges::any_of(changes, [&](const SymbolChange& change) {
    return change.name &&
           (old_symbols[change.index].section != SHN_UNDEF || old_symbols[change.index].value != 0);
  });
  if (renames_findable) {
    Names names = names_of(file, old_symbols, strings.original());
    for (const SymbolChange& change : changes)
      names[change.index] = change.name.value_or(names[change.index]);
    if (gnu_table) write_gnu_table(file, *gnu_table, names, order, patches);
    write_sysv_table(file, names, order, patches);
    renumber_relocations(file, order, patches);
  }

  const std::string old_versions = version_table ? file.read({versions_at, 2 * count}) : "";
  std::vector<const SymbolChange*> change_of(count);
  for (const SymbolChange& change : changes) change_of[change.index] = &change;
  std::vector<Symbol> symbols;
  symbols.reserve(count);
  std::string versions;
  for (const uint64_t old : order) {
    const SymbolChange* change = change_of[old];
    Symbol& symbol = symbols.emplace_back(old_symbols[old]);
    if (change != nullptr && change->name) symbol.name = strings.append(*change->name);
    if (!version_table) continue;
    versions += change != nullptr && change->clears_version ? file.encoding.bytes(VER_NDX_GLOBAL, 2)
                                                            : old_versions.substr(2 * old, 2);
  }
  patches[symbol_table(file).start] = Codec<Symbol>::encode(file.encoding, symbols);
  if (version_table) patches[versions_at] = std::move(versions);
}

}  // namespace rockpack::elf
