#include <fmt/core.h>

#include <algorithm>
#include <clocale>

#include "base/text.h"
#include "formats/archive_limits.h"
#include "formats/libarchive_support.h"
#include "formats/unpack.h"
#include "formats/zip/reader.h"

namespace rockpack {
namespace {

constexpr uint64_t block_size = uint64_t{1} << 18;

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// libarchive converts pax names from UTF-8 to the thread's locale. Ours are UTF-8 whatever the user's is.
class Utf8Locale {
 public:
  Utf8Locale() : locale_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), previous_(uselocale(locale_)) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() {
    uselocale(previous_);
    if (locale_ != nullptr) freelocale(locale_);
  }

 private:
  locale_t locale_;
  locale_t previous_;
};

class TarReader {
 public:
  TarReader(const Content& archive, const std::string& origin) : archive_(archive), origin_(origin) {
    if (!handle_) throw std::bad_alloc();
    for (const auto support : {archive_read_support_format_tar, archive_read_support_filter_zstd,
                               archive_read_support_filter_bzip2, archive_read_support_filter_gzip})
      check(support(handle_.get()));
    check(archive_read_open(handle_.get(), this, nullptr, supply, nullptr));
  }

  bool next(TarEntry& member, std::string& same_as) {
    const Utf8Locale locale;
    archive_entry* header = nullptr;
    if (check(archive_read_next_header(handle_.get(), &header)) == ARCHIVE_EOF) return false;
    member = {.path = inner_path(text_or_empty(archive_entry_pathname(header))),
              .link_target = text_or_empty(archive_entry_symlink(header))};
    const mode_t type = archive_entry_filetype(header);
    same_as = inner_path(text_or_empty(archive_entry_hardlink(header)));
    if (same_as.empty() && (type == AE_IFLNK || type == AE_IFDIR)) {
      member.kind = type == AE_IFLNK ? TarEntry::Kind::symlink : TarEntry::Kind::folder;
    } else if (type != AE_IFREG && same_as.empty()) {
      throw Error(fmt::format("{} in {} is not a file, a folder or a link", member.path, origin_));
    }
    member.executable = member.kind == TarEntry::Kind::file && (archive_entry_perm(header) & 0111) != 0;
    tally_.add(member.path, archive_entry_size(header));
    return true;
  }

  void read_member(const ByteSink& sink) {
    while (const la_ssize_t size = archive_read_data(handle_.get(), output_.data(), output_.size())) {
      // Even a warning means that data was lost.
      check(size < 0 ? ARCHIVE_FATAL : ARCHIVE_OK);
      sink({output_.data(), static_cast<size_t>(size)});
    }
  }

 private:
  static la_ssize_t supply(archive*, void* reader, const void** bytes) {
    auto& self = *static_cast<TarReader*>(reader);
    return self.guard_.run([&] {
      self.input_.resize(std::min(block_size, self.archive_.size() - self.position_));
      self.archive_.read(self.position_, self.input_);
      self.position_ += self.input_.size();
      *bytes = self.input_.data();
      return static_cast<la_ssize_t>(self.input_.size());
    });
  }

  la_ssize_t check(la_ssize_t status) const {
    return guard_.check(handle_.get(), status, origin_ + " is corrupt");
  }

  // Empty for the archive's own root.
  std::string inner_path(const std::string& path) const {
    if (!path.empty() && !is_contained_path(path))
      throw Error(fmt::format("the path '{}' in {} escapes the archive's folder", path, origin_));
    return plain_path(path);
  }

  const Content& archive_;
  const std::string& origin_;
  uint64_t position_ = 0;
  ArchiveTally tally_{origin_};
  std::string input_;
  std::string output_ = std::string(block_size, '\0');
  CallbackGuard guard_;
  ArchiveHandle handle_{archive_read_new(), archive_read_free};
};

}  // namespace

void read_tar(const Content& archive, const std::string& origin, const VisitMember& visit) {
  TarReader reader(archive, origin);
  const ReadMember read_member = [&](const ByteSink& sink) { reader.read_member(sink); };
  std::string same_as;
  for (TarEntry member; reader.next(member, same_as);) {
    if (!member.path.empty()) {
      visit(member, same_as, read_member);
    } else if (member.kind != TarEntry::Kind::folder) {
      throw Error(origin + " is corrupt: a member has no name");
    }
  }
  check_zip_sources(archive);
}

}  // namespace rockpack
