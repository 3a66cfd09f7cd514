// Clang's offload bundles, which hold one code object for each GPU target. Every function throws an Error
// that begins with `where` if its input is truncated or inconsistent, or exceeds a limit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/compressed_bundle.h"
#include "formats/debug_file.h"

namespace rockpack {

constexpr std::string_view bundle_magic = "__CLANG_OFFLOAD_BUNDLE__";
constexpr uint64_t most_bundles_in_a_file = 100'000;
constexpr uint64_t most_bundle_entries = 4096;

struct BundleEntry {
  std::string id;      // "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-"
  std::string target;  // "gfx90a:xnack-" or "amdgcnspirv". Empty for host code and other makers' GPUs.
  Content payload;
  uint64_t offset = 0;  // In the plain bundle that it was read from.
  // check_stream fills in these two for a compressed bundle, so that nobody has to decompress it again. They
  // are the payload's first bytes, and an estimate of the compressed size of its debug information.
  std::string head;
  uint64_t debug_size = 0;  // Likewise: about how much of the stream its debug information takes.

  // Enough for an ELF header.
  uint64_t head_size() const { return payload.size() < 64 ? payload.size() : 64; }
};

struct Bundle {
  Content stored;  // Exactly the bundle's bytes as they lie in the file, compressed or not.
  std::optional<BundleCompression> compression;
  std::vector<BundleEntry> entries;
  uint64_t alignment = 1;                // Common to all payloads.
  std::shared_ptr<Decompressed> stream;  // If it was read from compressed bytes.
  std::vector<DebugFile> debug_files;    // What has been moved out of its code.
};

bool starts_with_bundle(const Content& content);

// The bundle at the start of `content`. Only its table is read.
Bundle read_bundle(const Content& content, const std::string& where);

// Whether it has device code, all of which is still to be linked, as -fgpu-rdc leaves it.
bool is_unlinked(const Bundle& bundle);

// Decompresses a compressed bundle to its end, which throws if it is damaged, and fills in each entry's
// `head` and `debug_size`. Payloads that `meanwhile` reads in stream order come from the same pass. Does
// nothing for a plain bundle.
void check_stream(Bundle& bundle, const std::function<void()>& meanwhile = {});

// How much of the stored bundle is debug information. For a compressed one it is known once the stream has
// been checked.
uint64_t debug_size_of(const Bundle& bundle);

// Visits each bundle of a file that consists of bundles, with nothing but zeros between them.
void for_each_bundle(const Content& file, const std::string& where, const std::function<void(Bundle)>& visit);

// The same entries, with the offsets that make_bundle would give them.
std::vector<BundleEntry> laid_out(std::vector<BundleEntry> entries, uint64_t alignment);
// Serializes the entries as the rows of a bundle's table, without the magic and the count.
std::string table_rows(const std::vector<BundleEntry>& entries);
// A plain bundle of these entries, borrowing their bytes.
Content make_bundle(const std::vector<BundleEntry>& entries, uint64_t alignment);

// The largest power of two, up to a page, that divides `offsets`. To get the common alignment of several
// offsets, pass their bitwise OR.
uint64_t alignment_of(uint64_t offsets);

}  // namespace rockpack
