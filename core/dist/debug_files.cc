#include "core/dist/debug_files.h"

#include <fmt/core.h>

#include <set>

#include "base/digest.h"
#include "base/file.h"
#include "base/parallel.h"

namespace rockpack {
namespace {

RecordedDebugFile write_debug_file(const DebugFile& file, const fs::path& path) {
  OutputFile output(path);
  Hasher hasher;
  file.content.for_each_block([&](std::string_view block) {
    if (file.sha256.empty()) hasher.update(block);
    output.append(block);
  });
  output.commit();
  return {.id = file.id,
          .sha256 = file.sha256.empty() ? to_hex(hasher.finish()) : file.sha256,
          .size = file.content.size()};
}

// The plan's debug files, each with the archive path of the file that it was taken from.
std::vector<std::pair<const DebugFile*, std::string>> debug_files_of(const Plan& plan) {
  std::vector<std::pair<const DebugFile*, std::string>> found;
  for (const PackageFile& file : plan.files) {
    if (!file.staged || !file.link_target.empty()) continue;
    for (const DebugFile* each : plan.variant->debug_files(*file.staged))
      found.emplace_back(each, file.archive_path);
  }
  return found;
}

bool are_alike(const DebugFile& one, const DebugFile& other) {
  if (&one == &other) return true;
  return one.sha256.empty() || other.sha256.empty() ? same_bytes(one.content, other.content)
                                                    : one.sha256 == other.sha256;
}

}  // namespace

// Chooses one debug file for each build id. A copy that has been stripped of its DWARF has the same id as the
// original, so the larger file is taken when two differ.
DebugFileWriter::DebugFileWriter(const Plans& plans, const std::vector<ArtifactRecord>& others,
                                 Reporter& reporter) {
  std::map<std::string, std::string> first_paths;
  Diagnostics clashes;
  for (const Plan& plan : plans) {
    for (const auto& [file, path] : debug_files_of(plan)) {
      const DebugFile*& chosen = by_id_.try_emplace(file->id, file).first->second;
      const std::string& first = first_paths.try_emplace(file->id, path).first->second;
      if (are_alike(*chosen, *file)) continue;
      if (file->content.size() > chosen->content.size()) chosen = file;
      clashes.warning(
          {.message = fmt::format(
               "{} and {} have the same build id and other debug information, of which the larger is kept",
               first, path),
           .help = "unless they are copies from one link, give each its own id with --build-id=sha1"});
    }
  }
  reporter.distinct_diagnostics(clashes.all());
  for (const ArtifactRecord& record : others)
    for (const RecordedDebugFile& file : record.debug_files)
      written_.emplace(record.root / debug_file_path(file.id), file);
}

std::vector<RecordedDebugFile> DebugFileWriter::write(const Plan& plan, const fs::path& root) {
  // The debug file for each build id, and the archive path of the file that it came from.
  std::map<std::string, std::pair<const DebugFile*, std::string>> wanted;
  for (const auto& [file, path] : debug_files_of(plan))
    wanted.try_emplace(file->id, by_id_.at(file->id), path);

  std::vector<std::pair<const DebugFile*, RecordedDebugFile*>> lacking;
  for (const auto& [id, found] : wanted) {
    const fs::path path = root / debug_file_path(id);
    if (const auto [place, is_new] = written_.try_emplace(path); is_new || !fs::exists(path))
      lacking.emplace_back(found.first, &place->second);
  }
  parallel_for(lacking.size(), [&](size_t i) {
    *lacking[i].second = write_debug_file(*lacking[i].first, root / debug_file_path(lacking[i].first->id));
  });

  std::vector<RecordedDebugFile> recorded;
  for (const auto& [id, found] : wanted)
    recorded.emplace_back(written_.at(root / debug_file_path(id))).file = found.second;
  return recorded;
}

void remove_unused_debug_files(const std::vector<RecordedDebugFile>& earlier, const fs::path& root,
                               const std::vector<ArtifactRecord>& records) {
  std::set<std::string> used;
  for (const ArtifactRecord& record : records)
    for (const RecordedDebugFile& file : record.debug_files) used.insert(file.id);
  for (const RecordedDebugFile& file : earlier)
    if (!used.contains(file.id)) fs::remove_all((root / debug_file_path(file.id)).parent_path());
}

}  // namespace rockpack
