// Files and folders that clean up after themselves.
#pragma once

#include <sys/types.h>

#include "base/content.h"

namespace rockpack {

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

// Written under a temporary name beside its path, and removed unless it is committed.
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

// It changes when a file is written, replaced or given another mode, but not when it is moved or linked.
struct FileState {
  uint64_t inode = 0;  // 0 if there is no such file.
  uint64_t size = 0;
  uint32_t mode = 0;
  int64_t modified_ns = 0;

  bool operator==(const FileState&) const = default;
};

// Of a symlink itself.
FileState state_of_file(const fs::path& path);

// Lets a program edit a copy of `content` on disk. The copy lasts as long as the result.
Content edit_on_disk(const Content& content, const std::function<void(const fs::path&)>& edit);

// Metadata is read whole. This throws, naming `file`, if it is too large for that.
void require_small_metadata(const std::string& file, uint64_t size);

// For metadata, whose limit it holds to. It reads to the end, so that it also suits pipes and /proc.
std::string read_file(const fs::path& path);

// Replaces `path` in one step.
void write_file(const fs::path& path, std::string_view bytes, mode_t mode = 0666);

}  // namespace rockpack
