#include "formats/unpack.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <unordered_set>

#include "base/error.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/text.h"
#include "formats/zip/reader.h"

namespace rockpack {
namespace {

// The folder that is unpacked into. No entry can replace a folder once it exists, so each folder has to be
// checked only once for being a symlink.
class Destination {
 public:
  explicit Destination(fs::path root) : root_(std::move(root)) {
    std::error_code error;
    fs::create_directories(root_, error);
    if (error) throw Error(fmt::format("cannot make the folder {}: {}", root_.string(), error.message()));
  }

  // Checks `path` and makes the folders above it. Call this for each entry first, from one thread. The other
  // functions may then be called from any thread.
  void prepare(const std::string& path, TarEntry::Kind kind) {
    if (path.empty() || !is_contained_path(path))
      throw Error(fmt::format("the path '{}' escapes {}", path, root_.string()));
    const std::string folder =
        kind == TarEntry::Kind::folder ? path + "/" : path.substr(0, path.rfind('/') + 1);
    if (folders_.contains(folder)) return;
    for (size_t end = folder.find('/'); end != std::string::npos; end = folder.find('/', end + 1)) {
      if (!folders_.contains(folder.substr(0, end + 1))) make_folder(root_ / folder.substr(0, end), path);
      folders_.insert(folder.substr(0, end + 1));
    }
  }

  void write(const std::string& path, bool executable, const ReadMember& read) const {
    const File file(vacate(path), O_WRONLY | O_CREAT | O_EXCL, executable ? 0777 : 0666);
    uint64_t offset = 0;
    read([&](std::string_view bytes) {
      file.write_at(offset, bytes);
      offset += bytes.size();
    });
  }

  void make_symlink(const std::string& path, const std::string& target) const {
    if (symlink(target.c_str(), vacate(path).c_str()) != 0)
      throw_system_error("cannot make the symlink " + (root_ / path).string());
  }

  void make_hard_link(const std::string& path, const std::string& original) const {
    if (linkat(AT_FDCWD, (root_ / original).c_str(), AT_FDCWD, vacate(path).c_str(), 0) != 0)
      throw_system_error("cannot make the hard link " + (root_ / path).string());
  }

 private:
  static void make_folder(const fs::path& folder, const std::string& member) {
    if (mkdir(folder.c_str(), 0777) == 0) return;
    struct stat status{};
    if (errno != EEXIST || lstat(folder.c_str(), &status) != 0)
      throw_system_error("cannot make the folder " + folder.string());
    if (!S_ISDIR(status.st_mode))
      throw Error(fmt::format("cannot unpack {}: {} is a {}, not a folder", member, folder.string(),
                              S_ISLNK(status.st_mode) ? "symlink" : "file"));
  }

  // Whatever is there is removed, not written through: it might be a symlink or a hard link to another file.
  fs::path vacate(const std::string& path) const {
    fs::path full = root_ / path;
    if (unlink(full.c_str()) != 0 && errno != ENOENT) throw_system_error("cannot replace " + full.string());
    return full;
  }

  fs::path root_;
  std::unordered_set<std::string> folders_;  // Each with its final slash.
};

}  // namespace

void unpack_entries(const std::vector<TarEntry>& entries, const fs::path& folder) {
  Destination destination(folder);
  std::unordered_set<std::string_view> paths;
  std::vector<const TarEntry*> work;
  for (const TarEntry& entry : entries) {
    destination.prepare(entry.path, entry.kind);
    if (entry.kind == TarEntry::Kind::folder) continue;
    if (!paths.insert(entry.path).second) throw Error("two files would have the path " + entry.path);
    work.push_back(&entry);
  }
  // Each file is written by a single thread, so the large ones go first or they would hold up the end. Files
  // under a megabyte keep the archive's order.
  std::ranges::stable_sort(work, std::greater(),
                           [](const TarEntry* entry) { return entry->content.size() >> 20; });
  parallel_for(work.size(), [&](size_t index) {
    const TarEntry& entry = *work[index];
    if (entry.kind == TarEntry::Kind::symlink) return destination.make_symlink(entry.path, entry.link_target);
    destination.write(entry.path, entry.executable,
                      [&](const ByteSink& sink) { entry.content.for_each_block(sink); });
    check_zip_sources(entry.content);
  });
}

std::vector<TarEntry> unpack_tar(const Content& archive, const std::string& origin, const fs::path& folder) {
  Destination destination(folder);
  std::vector<TarEntry> members;
  std::unordered_set<std::string> files;
  read_tar(archive, origin, [&](const TarEntry& member, const std::string& same_as, const ReadMember& read) {
    // A tar has no index, so its size is not known in advance. Once it proves unusually long, all of its
    // headers are read ahead. That finds an exceeded limit in seconds, where making the files would take
    // minutes.
    constexpr size_t unusually_many = 50'000;
    if (members.size() == unusually_many) read_tar(archive, origin, [](const auto&...) {});
    destination.prepare(member.path, member.kind);
    if (member.kind == TarEntry::Kind::symlink) {
      destination.make_symlink(member.path, member.link_target);
    } else if (!same_as.empty()) {
      if (!files.contains(same_as))
        throw Error(fmt::format("{} in {} is a hard link to {}, which is no earlier file of the archive",
                                member.path, origin, same_as));
      destination.make_hard_link(member.path, same_as);
    } else if (member.kind == TarEntry::Kind::file) {
      destination.write(member.path, member.executable, read);
      files.insert(member.path);
    }
    members.push_back(member);
  });
  return members;
}

}  // namespace rockpack
