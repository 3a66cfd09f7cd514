// Renames dynamic symbols and clears their versions. The loader finds a symbol by the hash of its name, so
// renaming a defined symbol means rebuilding the hash tables. The GNU table also requires the symbols to be
// sorted by bucket. So the symbols are reordered, and the relocations and the version table have to follow
// them.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "rpath/draft.h"
#include "rpath/dynamic_tables.h"

namespace rockpack::elf {
namespace {

using Numbers = std::vector<uint64_t>;
using Names = std::vector<std::string>;

uint32_t gnu_hash(const std::string& name) {
  uint32_t hash = 5381;
  for (const unsigned char letter : name) hash = hash * 33 + letter;
  return hash;
}

uint32_t sysv_hash(const std::string& name) {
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
  const auto bucket_of = [&](uint64_t symbol) { return hashes[symbol] % table.buckets; };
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
  for_each_relocation_info(file, [&](uint64_t info, uint64_t offset) {
    const uint64_t index = symbol_index(file, {.info = info});
    if (index >= order.size()) file.corrupt("a relocation names a symbol that it lacks");
    if (new_index[index] != index)
      patches[offset] =
          file.encoding.bytes(info ^ (index ^ new_index[index]) << type_bits, file.encoding.word_size());
  });
}

}  // namespace

std::vector<SymbolChange> find_symbol_changes(const ElfFile& file, const ElfEdits& edits) {
  if (edits.rename_imports.empty() && edits.rename_symbols.empty() && edits.clear_versions.empty()) return {};
  const std::set<std::string> unversioned(edits.clear_versions.begin(), edits.clear_versions.end());
  std::vector<SymbolChange> changes;
  for (uint64_t index = 0; const Symbol& symbol : dynamic_symbols(file)) {
    const std::string name = file.dynamic_text(symbol.name);
    SymbolChange change{.index = index++,
                        .clears_version = file.tag(DT_VERSYM) && unversioned.contains(name)};
    if (symbol.section == SHN_UNDEF && edits.rename_imports.contains(name)) {
      change = {change.index, edits.rename_imports.at(name), true};
    } else if (edits.rename_symbols.contains(name)) {
      change.name = edits.rename_symbols.at(name);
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
    Names names;
    for (const Symbol& symbol : old_symbols) names.push_back(file.dynamic_text(symbol.name));
    for (const SymbolChange& change : changes)
      names[change.index] = change.name.value_or(names[change.index]);
    if (gnu_table) write_gnu_table(file, *gnu_table, names, order, patches);
    write_sysv_table(file, names, order, patches);
    renumber_relocations(file, order, patches);
  }

  const uint64_t symbols_at = symbol_table(file).start;
  for (uint64_t i = 0; i < count; ++i) {
    const auto change = std::ranges::lower_bound(changes, order[i], {}, &SymbolChange::index);
    const bool is_changed = change != changes.end() && change->index == order[i];
    if (!is_changed && order[i] == i) continue;
    Symbol symbol = old_symbols[order[i]];
    if (is_changed && change->name) symbol.name = strings.append(*change->name);
    patches[symbols_at + i * Codec<Symbol>::size(file.encoding)] =
        Codec<Symbol>::encode(file.encoding, {symbol});
    if (!version_table) continue;
    patches[versions_at + 2 * i] = is_changed && change->clears_version
                                       ? file.encoding.bytes(VER_NDX_GLOBAL, 2)
                                       : file.read({versions_at + 2 * order[i], 2});
  }
}

}  // namespace rockpack::elf
