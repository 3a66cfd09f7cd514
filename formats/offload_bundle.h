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
  std::string target;  // "gfx90a:xnack-" or "amdgcnspirv"; empty for the host and for other makers' GPUs.
  Content payload;
  uint64_t offset = 0;  // In the plain bundle that it was read from.
  std::string head;     // The payload's first bytes, if they are compressed and the stream has been checked.
  uint64_t debug_size = 0;  // Likewise: about how much of the stream its debug information takes.

  // Enough for an ELF header.
  uint64_t head_size() const { return payload.size() < 64 ? payload.size() : 64; }
};

struct Bundle {
  Content stored;  // As it lies in the file, and no more.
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

// Decompresses a compressed bundle to its end, and fills in the heads. Payloads that `meanwhile` reads in
// their order come from the same pass.
void check_stream(Bundle& bundle, const std::function<void()>& meanwhile = {});

// How much of the stored bundle is debug information. For a compressed one it is known once the stream has
// been checked.
uint64_t debug_size_of(const Bundle& bundle);

// Each bundle of a file that holds nothing else but zeros between them.
void for_each_bundle(const Content& file, const std::string& where, const std::function<void(Bundle)>& visit);

// Where the zeros that begin at `offset` end.
uint64_t skip_padding(const Content& content, uint64_t offset);

// With the offsets that make_bundle gives them.
std::vector<BundleEntry> laid_out(std::vector<BundleEntry> entries, uint64_t alignment);
// What follows the count in a bundle's table.
std::string table_rows(const std::vector<BundleEntry>& entries);
// A plain bundle of these entries, borrowing their bytes.
Content make_bundle(const std::vector<BundleEntry>& entries, uint64_t alignment);

// The largest power of two, up to a page, that divides `offsets`, which may be several joined by `|`.
uint64_t alignment_of(uint64_t offsets);

}  // namespace rockpack
