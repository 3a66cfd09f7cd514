#include "core/plan/enclosing_dist.h"

#include "core/support/console.h"

namespace rockpack {
namespace {

// Empty if the folder is none of ours: other tools have a manifest/ too.
std::vector<ArtifactRecord> records_in(const fs::path& folder) {
  try {
    return fs::is_directory(folder / "manifest") ? read_dist(folder) : std::vector<ArtifactRecord>{};
  } catch (const Error& error) {
    print_diagnostic({.message = error.what(), .severity = Severity::warning});
    return {};
  }
}

}  // namespace

std::optional<EnclosingDist> enclosing_dist(const fs::path& archive) {
  constexpr int deepest = 4;  // broken/conda/linux-64/FILE
  fs::path root = fs::canonical(archive);
  for (int depth = 0; depth < deepest; ++depth) {
    root = root.parent_path();
    const std::vector<ArtifactRecord> records = records_in(root);
    for (const ArtifactRecord& record : records) {
      std::error_code absent;
      if (record.state != ArtifactRecord::State::build_failed &&
          fs::equivalent(record.path(), archive, absent))
        return EnclosingDist{record, records};
    }
  }
  return std::nullopt;
}

}  // namespace rockpack
