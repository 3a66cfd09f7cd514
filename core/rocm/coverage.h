// Works out which GPUs a package's device code covers. The files are grouped into rows, and each row has to
// have code for each GPU. A GPU that a row lacks code for is a hole. A hole is excused if the rules say that
// AMD leaves it on purpose, or if the user has waived it.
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

// A unit that has to cover every GPU by itself. It is either one file, or a group of files that are each for
// one target and are judged together, such as a folder of kernel files. The row of a library with a kpack
// reference includes what the kpack archives hold under that library's keys.
struct CoverageRow {
  std::string name;  // A file's path, or a folder's with a final slash.
  std::map<std::string, uint64_t> bytes_by_target;
  std::map<std::vector<std::string>, size_t> bundles_by_targets;  // As in DeviceCode; for one file only.
  bool tuning = false;                                            // As in DeviceCode.
  std::vector<size_t> files;  // Indexes into the list of files that was given.
  // For the target of each of a library's kpack archives: how many of the library's bundles it lacks.
  std::map<std::string, size_t> lacking_by_archive;
  // The device code in a library's byte arrays (see embedded_code.h) is a separate row with the library's
  // name.
  bool is_byte_arrays = false;
  bool is_beside_bundles = false;  // The library has ordinary bundles too, and so a second row.

  // The text to put after the name, to tell a library's two rows apart.
  std::string qualifier() const { return is_byte_arrays ? " (byte arrays)" : ""; }
};

// An empty row that stands for the data that a glob of `required_data` names. It lets a caller ask whether
// the absence of that data is excused.
CoverageRow row_for_data(const std::string& glob);

// The rows of these files, sorted by name.
std::vector<CoverageRow> coverage_rows(const std::vector<DeviceFile>& files, const Rules& rules);
// The rows of the package's byte arrays, named by their files' paths in the archive.
std::vector<CoverageRow> byte_array_rows(const Package& package, const Rules& rules);
// All of the package's rows, with those of byte arrays last.
std::vector<CoverageRow> coverage_rows(const Package& package, const Rules& rules);

// How many of the row's bundles have nothing for this GPU.
size_t bundles_without(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// A HIP before 7.15 opens only the most specific kpack archive for a GPU, such as gfx90a:xnack- before
// gfx90a, so that archive must have all of a library's code. Returns its target if it lacks some of the row's
// bundles, and otherwise "".
std::string incomplete_archive(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether the row has any code at all for this GPU. If the target does not state xnack, it is taken to be
// off, which is the driver's default.
bool has_code_for(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether the row has code for this GPU in every one of its bundles.
bool covers(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether the hole is only partial: the library has some code for this GPU, or the row is for byte arrays
// beside ordinary bundles. A rule or a waiver with `partial` excuses only such holes.
bool is_partial_hole(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// The waiver that lets the row lack this GPU's code, or null.
const Waiver* waiver_for_hole(const CoverageRow& row, const std::string& gpu_target, const Terms& terms);
// Whether a hole is intended: the row is optional tuning data, or the rules say that AMD leaves that GPU out.
bool is_left_out_on_purpose(const CoverageRow& row, const std::string& gpu_target, const Rules& rules);
// Whether a hole is either left on purpose or waived.
bool is_excused(const CoverageRow& row, const std::string& gpu_target, const Terms& terms);
// Whether the row neither covers the GPU nor is excused.
bool has_hole(const CoverageRow& row, const std::string& gpu_target, const Terms& terms);

// The real GPUs (not generic targets) that at least one row covers, and for which no row has an unexcused
// hole. Empty if there are no rows.
std::vector<std::string> covered_targets(std::vector<CoverageRow> rows, const Terms& terms);
std::vector<std::string> covered_targets(const Package& package, const Terms& terms);

}  // namespace rockpack
