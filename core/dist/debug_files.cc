#include "core/dist/debug_files.h"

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

}  // namespace

std::vector<RecordedDebugFile> DebugFileWriter::write(const Plan& plan, const fs::path& root) {
  // By id, with the path of the file that it belongs to.
  std::map<std::string, std::pair<const DebugFile*, std::string>> wanted;
  for (const PackageFile& file : plan.files)
    for (const DebugFile* each :
         file.staged ? plan.variant->debug_files(*file.staged) : std::vector<const DebugFile*>())
      if (file.link_target.empty()) wanted.try_emplace(each->id, each, file.archive_path);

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
