#include "formats/tar_writer.h"

#include "base/digest.h"
#include "formats/archive_limits.h"
#include "formats/libarchive_support.h"
#include "formats/zip/reader.h"
#include "formats/zstd_stream.h"

namespace rockpack {
namespace {

class TarStream {
 public:
  TarStream(const WriteSettings& settings, ByteSink sink) : settings_(settings), sink_(std::move(sink)) {
    if (!handle_ || !header_) throw std::bad_alloc();
    // GNU's form holds any name and size, and unlike pax it is also read by dpkg.
    check(archive_write_set_format_gnutar(handle_.get()));
    check(archive_write_set_bytes_per_block(handle_.get(), 0));
    check(archive_write_open(handle_.get(), this, nullptr, pass_on, nullptr));
  }

  // libarchive pads an unfinished member to its full size unless it has failed, and leaks unless it is
  // closed.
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

std::vector<std::string> write_tar(const std::vector<TarEntry>& entries, const WriteSettings& settings,
                                   const ByteSink& sink) {
  constexpr uint64_t rough_overhead = 1024;
  MemberPaths paths;
  uint64_t expected_size = 0;
  for (const TarEntry& entry : entries) {
    paths.add(entry.path, entry.content.size());
    expected_size += entry.content.size() + rough_overhead;
  }

  ZstdStream zstd(settings.compression, expected_size, sink);
  TarStream tar(settings, [&](std::string_view bytes) { zstd.write(bytes); });
  std::vector<std::string> packed;
  packed.reserve(entries.size());
  for (const TarEntry& entry : entries) packed.push_back(tar.add(entry));
  tar.finish();
  zstd.finish();
  return packed;
}

}  // namespace rockpack
