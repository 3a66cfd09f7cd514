// Which GPUs a package's device code is for.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/model/package.h"
#include "core/model/rules.h"
#include "core/model/terms.h"

namespace rockpack {

struct DeviceFile {
  std::string path;
  const DeviceCode* code = nullptr;
};

// Globs of the paths at which a library looks for its kpack archives.
std::vector<std::string> kpack_globs_of(const DeviceFile& library);

// What has to serve every GPU by itself: a file, or a folder that holds files for one target each. A library
// with a kpack reference counts as its own what its archives hold under its keys.
struct CoverageRow {
  std::string name;  // A file's path, or a folder's with a final slash.
  std::map<std::string, uint64_t> bytes_by_target;
  std::map<std::vector<std::string>, size_t> bundles_by_targets;  // As in DeviceCode; for one file only.
  bool tuning = false;                                            // As in DeviceCode.
  std::vector<size_t> files;                                      // Places in the list that it was made from.
  // For the target of each of a library's kpack archives: how many of the library's bundles it lacks.
  std::map<std::string, size_t> lacking_by_archive;
  // A library's byte arrays are a row of their own, under the library's name.
  bool is_byte_arrays = false;
  bool is_beside_bundles = false;  // That library has wrapped bundles too, and so another row.

  // What tells the two rows of a library apart, after its name.
  std::string qualifier() const { return is_byte_arrays ? " (byte arrays)" : ""; }
};

// An empty row for the data that a glob of `required_data` names, to ask whether it is excused.
CoverageRow row_for_data(const std::string& glob);

// By name.
std::vector<CoverageRow> coverage_rows(const std::vector<DeviceFile>& files, const Rules& rules);
// The rows of the package's byte arrays, by the paths in the archive.
std::vector<CoverageRow> byte_array_rows(const Package& package, const Rules& rules);
// All of the package's rows, with those last.
std::vector<CoverageRow> coverage_rows(const Package& package, const Rules& rules);

// How many of the row's bundles have nothing for this GPU.
size_t bundles_without(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// The target of the most specific kpack archive for this GPU, if it lacks some of the row's bundles.
// Otherwise empty.
std::string incomplete_archive(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether any of them has something. A GPU whose xnack is not stated has it off, as the driver does.
bool has_code_for(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether all of them have.
bool covers(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether `partial` can excuse the row's hole, since the library may have other code for this GPU.
bool is_partial_hole(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Null if none lets the row lack this GPU's code.
const Waiver* waiver_for_hole(const CoverageRow& row, const std::string& gpu_target, const Terms& terms);
// Whether a hole is meant: it is in tuning data, or AMD leaves that GPU out.
bool is_left_out_on_purpose(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether it is either of those.
bool is_excused(const CoverageRow& row, const std::string& gpu_target, const Terms& terms);
// Whether the row neither covers the GPU nor is excused.
bool has_hole(const CoverageRow& row, const std::string& gpu_target, const Terms& terms);

// The concrete GPUs that all of the rows cover, excused holes aside. Empty if there are no rows.
std::vector<std::string> covered_targets(std::vector<CoverageRow> rows, const Terms& terms);
std::vector<std::string> covered_targets(const Package& package, const Terms& terms);

}  // namespace rockpack
