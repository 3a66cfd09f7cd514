// Files and folders that clean up after themselves.
#pragma once

#include <sys/types.h>

#include "base/content.h"

namespace rockpack {

// An open descriptor. Reads and writes transfer every byte, or throw an Error that names the file.
class File {
 public:
  File(fs::path path, int open_flags, mode_t mode = 0666);
  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  const fs::path& path() const { return path_; }
  void read_at(uint64_t offset, std::span<char> out) const;
  void write_at(uint64_t offset, std::string_view bytes) const;

 private:
  fs::path path_;
  int descriptor_;
};

// A file that is written under a temporary name in its final folder. commit() renames it into place, so
// nobody sees it half written. Without a commit, the destructor removes it.
class OutputFile {
 public:
  // Makes the folders above `path`. The umask applies to `mode`.
  explicit OutputFile(fs::path path, mode_t mode = 0666);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  uint64_t size() const { return size_; }
  // The temporary file, which is also open for reading.
  const File& file() const { return file_; }
  void append(std::string_view bytes);
  void append(const Content& content);
  void commit();

 private:
  fs::path path_;
  File file_;
  uint64_t size_ = 0;
  bool committed_ = false;
};

class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return folder_.path(); }

 private:
  File folder_;
};

// Enough of a file's status to notice a change. It differs after the file is written, replaced or given
// another mode. It leaves out the ctime, so moving the file or making a hard link to it is not a change.
struct FileState {
  uint64_t inode = 0;  // 0 if there is no such file.
  uint64_t size = 0;
  uint32_t mode = 0;
  int64_t modified_ns = 0;

  bool operator==(const FileState&) const = default;
};

// Does not follow a symlink, but describes the symlink itself.
FileState state_of_file(const fs::path& path);

// Writes `content` to a temporary file, lets `edit` change that file (as by running patchelf), and returns
// the result. The file is removed when the last Content that refers to it is destroyed.
Content edit_on_disk(const Content& content, const std::function<void(const fs::path&)>& edit);

// Metadata is read whole. This throws, naming `file`, if it is too large for that.
void require_small_metadata(const std::string& file, uint64_t size);

// Reads a whole file into memory, and throws if it is past the limit for metadata. It reads until the end
// instead of trusting the stated size, so it also works on pipes and on /proc.
std::string read_file(const fs::path& path);

// Replaces `path` in one step.
void write_file(const fs::path& path, std::string_view bytes, mode_t mode = 0666);

}  // namespace rockpack
