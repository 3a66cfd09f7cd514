#include "formats/tar.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <clocale>
#include <exception>

#include "base/digest.h"
#include "base/error.h"
#include "base/text.h"
#include "formats/archive_limits.h"
#include "formats/gzip_stream.h"
#include "formats/zip/reader.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

constexpr uint64_t tar_block_size = uint64_t{1} << 18;

// An exception must not unwind through libarchive's C code. So one that a callback throws is stored, and
// thrown again once libarchive has returned.
class CallbackGuard {
 public:
  template <class Work>
  la_ssize_t run(Work work) noexcept {
    try {
      if (!failure_) return work();
    } catch (...) {
      failure_ = std::current_exception();
    }
    return ARCHIVE_FATAL;
  }

  // Throws the stored exception, or libarchive's error if `status` is a failure. Otherwise returns `status`.
  la_ssize_t check(archive* handle, la_ssize_t status, const std::string& context) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status >= ARCHIVE_OK || status == ARCHIVE_WARN) return status;
    const char* reason = archive_error_string(handle);
    throw Error(context + ": " + (reason != nullptr ? reason : "it ends too early"));
  }

 private:
  std::exception_ptr failure_;
};

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

// Switches this thread to a UTF-8 locale for a while. libarchive converts pax names from UTF-8 to the
// thread's locale, and rockpack wants them in UTF-8 whatever the user's locale is.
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
      throw Error(
          fmt::format("{} in {} is not a file, a folder, a symlink or a hard link", member.path, origin_));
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
      self.input_.resize(std::min(tar_block_size, self.archive_.size() - self.position_));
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
  std::string output_ = std::string(tar_block_size, '\0');
  CallbackGuard guard_;
  ArchiveHandle handle_{archive_read_new(), archive_read_free};
};

class TarStream {
 public:
  TarStream(const WriteSettings& settings, ByteSink sink) : settings_(settings), sink_(std::move(sink)) {
    if (!handle_ || !header_) throw std::bad_alloc();
    // GNU's form holds any name and size, and unlike pax it is also read by dpkg.
    check(archive_write_set_format_gnutar(handle_.get()));
    check(archive_write_set_bytes_per_block(handle_.get(), 0));
    check(archive_write_open(handle_.get(), this, nullptr, pass_on, nullptr));
  }

  // After an error the archive is abandoned. It has to be closed, or libarchive leaks. It is marked as failed
  // first, or closing would pad the unfinished member to its full size.
  ~TarStream() {
    if (finished_) return;
    sink_ = [](std::string_view) {};
    archive_write_fail(handle_.get());
    archive_write_close(handle_.get());
  }

  std::string add(const TarEntry& entry) {
    write_header(entry);
    if (entry.kind != TarEntry::Kind::file) return {};
    Hasher hasher;
    entry.content.for_each_block([&](std::string_view block) {
      hasher.update(block);
      check(archive_write_data(handle_.get(), block.data(), block.size()));
      if (settings_.on_progress) settings_.on_progress(block.size());
    });
    check_zip_sources(entry.content);
    return hasher.finish();
  }

  void finish() {
    finished_ = true;
    check(archive_write_close(handle_.get()));
  }

 private:
  static la_ssize_t pass_on(archive*, void* stream, const void* bytes, size_t size) {
    auto& self = *static_cast<TarStream*>(stream);
    return self.guard_.run([&] {
      self.sink_({static_cast<const char*>(bytes), size});
      return static_cast<la_ssize_t>(size);
    });
  }

  void check(la_ssize_t status) const { guard_.check(handle_.get(), status, "cannot write a tar archive"); }

  void write_header(const TarEntry& entry) {
    archive_entry* header = archive_entry_clear(header_.get());
    archive_entry_copy_pathname(header, entry.path.c_str());
    archive_entry_set_mtime(header, settings_.timestamp, 0);
    switch (entry.kind) {
      case TarEntry::Kind::file:
        archive_entry_set_mode(header, AE_IFREG | (entry.executable ? 0755 : 0644));
        archive_entry_set_size(header, static_cast<la_int64_t>(entry.content.size()));
        break;
      case TarEntry::Kind::symlink:
        archive_entry_set_mode(header, AE_IFLNK | 0777);
        archive_entry_copy_symlink(header, entry.link_target.c_str());
        break;
      case TarEntry::Kind::folder:
        archive_entry_set_mode(header, AE_IFDIR | 0755);
        break;
    }
    check(archive_write_header(handle_.get(), header));
  }

  const WriteSettings& settings_;
  ByteSink sink_;
  bool finished_ = false;
  CallbackGuard guard_;
  ArchiveHandle handle_{archive_write_new(), archive_write_free};
  std::unique_ptr<archive_entry, void (*)(archive_entry*)> header_{archive_entry_new(), archive_entry_free};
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
  // libarchive does not compare gzip's checksum, and GNU tar fails on a wrong one.
  check_if_gzip(archive, origin);
}

std::vector<std::string> write_tar(const std::vector<TarEntry>& entries, const WriteSettings& settings,
                                   const ByteSink& sink, TarCodec codec) {
  constexpr uint64_t rough_overhead = 1024;
  MemberPaths paths;
  uint64_t expected_size = 0;
  for (const TarEntry& entry : entries) {
    paths.add(entry.path, entry.content.size());
    expected_size += entry.content.size() + rough_overhead;
  }

  const auto write_through = [&](auto compressor) {
    TarStream tar(settings, [&](std::string_view bytes) { compressor.write(bytes); });
    std::vector<std::string> packed;
    packed.reserve(entries.size());
    for (const TarEntry& entry : entries) packed.push_back(tar.add(entry));
    tar.finish();
    compressor.finish();
    return packed;
  };
  if (codec == TarCodec::gzip) return write_through(GzipStream(settings.compression, sink));
  return write_through(ZstdStream(settings.compression, expected_size, sink));
}

}  // namespace rockpack
