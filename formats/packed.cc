#include "formats/packed.h"

#include "base/digest.h"
#include "base/parallel.h"

namespace rockpack {

ArchiveDigests digest_archive(const Content& archive, bool with_md5) {
  ArchiveDigests digests{.size = archive.size()};
  parallel_for(with_md5 ? 2 : 1, [&](size_t index) {
    Hasher hasher(index == 0 ? Hasher::Algorithm::sha256 : Hasher::Algorithm::md5);
    archive.for_each_block([&](std::string_view block) { hasher.update(block); });
    (index == 0 ? digests.sha256 : digests.md5) = hasher.finish();
  });
  return digests;
}

}  // namespace rockpack
