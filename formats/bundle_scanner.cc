#include "formats/bundle_scanner.h"

#include <algorithm>
#include <map>

#include "base/cache.h"
#include "base/digest.h"
#include "base/little_endian.h"
#include "formats/cache_folder.h"
#include "formats/zip/deflate.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

// Smaller bundles are not cached, since scanning one is about as fast as reading its results from the cache.
constexpr uint64_t least_cached_size = uint64_t{1} << 15;
// How far back the compressor normally looks for matches. Each thread holds a window of this size in memory,
// and a wider one makes the bundles of ROCm 7.2 hardly any smaller.
constexpr uint64_t usual_reach = (uint64_t{1} << 24) - 1;

bool keeps_all(const KeptEntries& kept) { return std::ranges::count(kept, false) == 0; }

std::vector<BundleEntry> kept_entries(const Bundle& bundle, const KeptEntries& kept) {
  std::vector<BundleEntry> entries;
  for (size_t i = 0; i < kept.size(); ++i)
    if (kept[i]) entries.push_back(bundle.entries[i]);
  // A bundle must have at least one entry, so an empty entry for host code is put in.
  if (entries.empty()) entries.push_back({.id = "host-x86_64-unknown-linux"});
  return entries;
}

uint64_t first_offset(const Bundle& bundle, const KeptEntries& kept) {
  for (size_t i = 0; i < kept.size(); ++i)
    if (kept[i] && bundle.entries[i].payload.size() > 0) return bundle.entries[i].offset;
  return 0;
}

// The code for different targets is much alike, so it compresses well only if a match can reach from one
// entry back into the one before. That distance is at most the size of the largest entry. It is 0 if fewer
// than two entries have code.
uint64_t distance_between_equal_entries(const std::vector<BundleEntry>& entries) {
  std::vector<uint64_t> sizes{0, 0};
  for (const BundleEntry& entry : entries) sizes.push_back(entry.payload.size());
  std::ranges::sort(sizes, std::greater());
  return sizes[1] == 0 ? 0 : sizes[0];
}

double ratio_of(const Content& stored, uint64_t plain_size) {
  return static_cast<double>(stored.size()) / static_cast<double>(plain_size);
}

// The result of one choice of entries: the thinned bundle, and the debug files that were split from it.
struct Form {
  Content stored;  // Empty if the bundle is unchanged.
  std::vector<DebugFile> debug_files;
};

// A rewrite needs random access to a code object, but a compressed stream can only be read in order. So the
// code object is copied first, to memory if it is small and otherwise to disk.
Content seekable_copy(const Content& payload) {
  constexpr uint64_t largest_in_memory = uint64_t{2} << 20;
  Spool own;
  return payload.size() <= largest_in_memory ? Content::of_bytes(payload.text()) : spooled(payload, own);
}

// Serializes a form for the cache: the bundle, and then the id, SHA-256 and content of each debug file. Each
// of these parts is preceded by its size as a u64.
Content to_parts(const Form& form) {
  Content all;
  const auto add = [&](const Content& part) {
    all.append(Content::of_bytes(little_endian(part.size(), 8)));
    all.append(part);
  };
  add(form.stored);
  for (const DebugFile& file : form.debug_files)
    for (const Content& part : {Content::of_bytes(file.id), Content::of_bytes(file.sha256), file.content})
      add(part);
  return all;
}

Form from_parts(const Content& all) {
  uint64_t at = 0;
  const auto take = [&] {
    const uint64_t size = little_endian_at(all.read(at, 8), 0, 8);
    at += 8 + size;
    return all.slice(at - size, size);
  };
  Form form{take()};
  while (at < all.size()) {
    DebugFile& file = form.debug_files.emplace_back();
    file.id = take().text();
    file.sha256 = take().text();
    file.content = take();
  }
  return form;
}

}  // namespace

// The work on one bundle. It takes what it can from the cache, makes the rest, and stores that.
class BundleScanner::Scan {
 public:
  Scan(BundleScanner& scanner, Bundle& bundle, const std::string& where)
      : scanner_(scanner), cache_(scanner.cache_), spool_(scanner.spool_), bundle_(bundle), where_(where) {}

  // Fills in the form for each choice.
  void run(std::map<KeptEntries, Form>& forms) {
    if (!bundle_.compression) {
      for (auto& [kept, form] : forms) form = make_form(kept);
      return;
    }
    find_key();
    std::vector<KeptEntries> missing;
    for (auto& [kept, form] : forms)
      if (!load_form(kept, form)) missing.push_back(kept);
    if (missing.empty() && load_heads()) return;

    // Reading backwards restarts the decompression. With the choices in the order of their code in the
    // stream, that is needed only where two choices overlap.
    std::ranges::sort(missing, {}, [&](const KeptEntries& kept) { return first_offset(bundle_, kept); });
    check_stream(bundle_, [&] {
      for (const KeptEntries& kept : missing) forms[kept] = make_form(kept);
    });
    if (key_.sha256.empty() || !cache_->is_filled()) return;
    save_heads();
    for (const KeptEntries& kept : missing) save_form(kept, forms[kept]);
  }

 private:
  // Leaves `key_.sha256` empty if this bundle is neither to be looked up in the cache nor stored there.
  void find_key() {
    if (!cache_ || bundle_.stored.size() < least_cached_size) return;
    key_ = cache_->key_of(bundle_.stored);
    if (!key_.sha256.empty() || !cache_->is_filled()) return;
    key_.sha256 = sha256(bundle_.stored);
    cache_->remember(key_);
  }

  fs::path heads_path() const {
    return cache_->path_of(key_, "heads and debug sizes", cached_bundle_extension);
  }
  fs::path form_path(const KeptEntries& kept) const {
    std::string recipe = "parts, " + describe_bundle_compression() + (scanner_.is_best_ ? ", best, " : ", ") +
                         (scanner_.rewrite_ ? scanner_.rewrite_->name : "");
    for (const bool stays : kept) recipe += stays ? '+' : '-';
    return cache_->path_of(key_, recipe, cached_bundle_extension);
  }

  bool load_heads() {
    if (key_.sha256.empty()) return false;
    uint64_t size = 0;
    for (const BundleEntry& entry : bundle_.entries) size += entry.head_size() + 8;
    const std::optional<std::string> heads = read_sealed_facts(heads_path(), size);
    if (!heads) return false;
    for (size_t at = 0; BundleEntry & entry : bundle_.entries) {
      entry.head = heads->substr(at, entry.head_size());
      entry.debug_size = little_endian_at(*heads, at + entry.head_size(), 8);
      at += entry.head_size() + 8;
    }
    return true;
  }

  void save_heads() {
    std::string heads;
    for (const BundleEntry& entry : bundle_.entries) heads += entry.head + little_endian(entry.debug_size, 8);
    CacheFolder::Draft(*cache_).commit(heads_path(), heads);
  }

  // The form is copied into the spool, because another build may trim the cache before this one has packed
  // it.
  bool load_form(const KeptEntries& kept, Form& form) {
    if (key_.sha256.empty()) return false;
    const fs::path path = form_path(kept);
    const std::optional<std::string> facts = read_sealed_facts(path, 12);
    Content copy;
    uint32_t crc = 0;
    const auto read = [&] {
      Content::of_file(path).slice(0, little_endian_at(*facts, 0, 8)).for_each_block([&](auto block) {
        crc = crc32_of(block, crc);
        copy.append(spool_.add(block));
      });
    };
    if (!facts || !succeeds(read) || crc != little_endian_at(*facts, 8, 4)) return false;
    form = from_parts(copy);
    form.stored = with_identity(form.stored, path.filename());
    return true;
  }

  void save_form(const KeptEntries& kept, const Form& form) {
    const Content stored = to_parts(form);
    CacheFolder::Draft draft(*cache_);
    uint32_t crc = 0;
    stored.for_each_block([&](std::string_view block) {
      crc = crc32_of(block, crc);
      draft.append(block);
    });
    draft.commit(form_path(kept), little_endian(stored.size(), 8) + little_endian(crc, 4));
  }

  Form make_form(const KeptEntries& kept) {
    Form form;
    std::vector<BundleEntry> entries = kept_entries(bundle_, kept);
    bool has_changed = !keeps_all(kept);
    for (BundleEntry& entry : entries) {
      if (!scanner_.rewrite_ || entry.target.empty()) continue;
      const Content code = bundle_.compression ? seekable_copy(entry.payload) : entry.payload;
      entry.payload = scanner_.rewrite_->apply(code, "the " + entry.target + " code in " + where_, spool_,
                                               form.debug_files);
      has_changed |= !is_same_content(entry.payload, code);
    }
    if (!has_changed && !(scanner_.is_best_ && bundle_.compression)) return {};
    form.stored = bundle_.compression ? compress(entries, kept) : make_bundle(entries, bundle_.alignment);
    // A bundle that was only compressed again is used only if it came out smaller.
    return has_changed || form.stored.size() < bundle_.stored.size() ? form : Form();
  }

  Content compress(const std::vector<BundleEntry>& entries, const KeptEntries& kept) {
    const Content plain = make_bundle(entries, bundle_.alignment);
    const uint64_t reach = distance_between_equal_entries(entries);
    Content stored =
        compress_bundle(plain, *bundle_.compression, std::min(reach, usual_reach), spool_, scanner_.is_best_);
    // If the original bundle had a far better ratio, its entries matched each other across more than the
    // usual window. It is then worth the memory to compress again with the full reach.
    if (reach > usual_reach &&
        ratio_of(stored, plain.size()) > 1.5 * ratio_of(bundle_.stored, bundle_.stream->size()))
      stored = compress_bundle(plain, *bundle_.compression, reach, spool_, scanner_.is_best_);
    if (!key_.sha256.empty()) return with_identity(stored, form_path(kept).filename());
    // The result lies in the spool, at a place that differs from one build to the next. Naming it by its hash
    // gives the file that holds it a stable fingerprint, by which the cache can find that file.
    return cache_ && cache_->is_filled() ? with_identity(stored, to_hex(sha256(stored))) : stored;
  }

  const BundleScanner& scanner_;
  std::optional<CacheFolder>& cache_;
  Spool& spool_;
  Bundle& bundle_;
  const std::string& where_;
  CacheFolder::Key key_;
};

BundleScanner::BundleScanner(const WriteSettings& settings, std::optional<CodeRewrite> rewrite)
    : rewrite_(std::move(rewrite)), is_best_(settings.compression == Compression::best) {
  if (!settings.cache_folder.empty()) cache_.emplace(settings);
}

std::vector<Bundle> BundleScanner::scan(Bundle& bundle, const std::vector<KeptEntries>& choices,
                                        const std::string& where) {
  std::map<KeptEntries, Form> forms;
  for (const KeptEntries& kept : choices)
    // Only choices that may change the bundle need work. The others get an empty form below.
    if (!keeps_all(kept) || rewrite_ || is_best_) forms[kept];
  Scan(*this, bundle, where).run(forms);

  std::vector<Bundle> thinned;
  for (const KeptEntries& kept : choices) {
    const Form& form = forms[kept];
    const bool is_whole = form.stored.size() == 0;
    Bundle& result = thinned.emplace_back(
        Bundle{.stored = is_whole ? bundle.stored : form.stored,
               .compression = bundle.compression,
               .entries = is_whole ? bundle.entries : laid_out(kept_entries(bundle, kept), bundle.alignment),
               .alignment = bundle.alignment});
    if (is_whole || !rewrite_) continue;
    // The rewrite has changed the sizes and headers of the code objects, so they are read from the new
    // bundle.
    Bundle rewritten = read_bundle(form.stored, where);
    scan(rewritten, {}, where);
    result.entries = std::move(rewritten.entries);
    result.debug_files = form.debug_files;
  }
  return thinned;
}

void BundleScanner::finish() {
  free_idle_zstd_contexts();
  if (cache_) cache_->trim_if_grown();
}

}  // namespace rockpack
