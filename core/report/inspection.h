// What a package or a single native file holds and needs. `inspect` and `diff` gather this first, and the
// reports then only format it.
#pragma once

#include "core/config/config.h"
#include "core/dist/contents.h"
#include "core/dist/dist.h"
#include "core/dist/savings.h"
#include "core/model/evidence.h"
#include "rpath/symbols.h"

namespace rockpack {

using Exports = std::map<std::string, std::vector<DynamicSymbol>>;

// The parts that only `diff` needs. Files are named by their archive paths.
struct InspectionDetails {
  std::map<std::string, std::string> digests;
  std::function<Exports()> read_exports;       // This may unpack the archive.
  std::map<std::string, std::string> origins;  // The name and version of each component in its SBOM.
};

struct Inspection {
  std::string file;    // As it is shown: its name, or its path in the dist.
  uint64_t size = 0;   // On disk.
  std::string sha256;  // Hex.
  // Only the sizes of its files' content can still be read, since the unpacked files are gone. A single
  // native file is a package of one file, with no format.
  Package package;
  std::vector<std::string> problems;
  PackageFacts facts;  // From its record, or for an archive outside a dist from its files.
  // These are known for a package in a dist, if its bytes are those that were recorded.
  std::optional<ArtifactRecord> record;
  std::vector<Evidence> evidence;  // Oldest first.
  // The package together with the device code that lies outside it. In a dist, that is a host package with
  // all its device packages, or one device package with its host package. A single library is joined with its
  // kpack archives.
  std::optional<Package> joined;
  InspectionDetails details;

  // The waivers and rules that its coverage is judged by.
  const Terms& terms(const Config& config) const { return record && record->terms ? *record->terms : config; }
  const Package& with_device_code() const { return joined ? *joined : package; }
};

struct InspectContext {
  const Formats& formats;
  const Config& config;
  WriteSettings cache;
  Reporter& reporter;
  bool with_details = false;
};

// `path` is a native file, an archive or a dist.
std::vector<Inspection> inspect(const fs::path& path, const InspectContext& context);
// Fills in Inspection::details, except for `read_exports`.
void add_details(Inspection& inspection, const ArchiveContents& contents);
Exports exports_of(const Package& package);
// The version of each package that it took files from, as far as its SBOM and its record say.
std::map<std::string, std::string> origins_of(const Inspection& inspection);

std::vector<Saving> savings_of(const Inspection& inspection);
// The libraries that the package's files link to and that it does not hold.
std::vector<std::string> outside_libraries(const Package& package);

// Labelled one-line facts, for people: what it is, its size, what it needs and where it runs.
std::vector<std::pair<std::string, std::string>> summary_of(const Inspection& inspection,
                                                            const Config& config);

}  // namespace rockpack
