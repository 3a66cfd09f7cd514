#include "base/file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/leftovers.h"
#include "base/stream.h"
#include "base/text.h"

namespace rockpack {
namespace {

File create_beside(const fs::path& path, mode_t mode) {
  const fs::path folder = path.parent_path();
  std::error_code error;
  const bool is_new = !folder.empty() && fs::create_directories(folder, error);
  if (error) throw Error(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
  if (!is_new) remove_leftovers(folder);
  return make_temporary_file(folder, mode);
}

}  // namespace

File::File(fs::path path, int open_flags, mode_t mode)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), open_flags | O_CLOEXEC, mode)) {
  if (descriptor_ < 0) throw_system_error("cannot open " + path_.string());
}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

void File::read_at(uint64_t offset, std::span<char> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0) throw_system_error("cannot read " + path_.string());
    if (count == 0) throw Error(path_.string() + " ends too early");
    out = out.subspan(count);
    offset += count;
  }
}

void File::write_at(uint64_t offset, std::string_view bytes) const {
  throw_if_interrupted();
  // Linux caches a write in one run of pages if it can. A virtual machine may have given its long free runs
  // back to its host, and getting them again makes a longer write several times slower.
  constexpr size_t longest = size_t{1} << 18;
  while (!bytes.empty()) {
    const ssize_t count =
        pwrite(descriptor_, bytes.data(), std::min(bytes.size(), longest), static_cast<off_t>(offset));
    if (count < 0) throw_system_error("cannot write " + path_.string());
    bytes.remove_prefix(count);
    offset += count;
  }
}

OutputFile::OutputFile(fs::path path, mode_t mode)
    : path_(std::move(path)), file_(create_beside(path_, mode)) {}

OutputFile::~OutputFile() {
  if (!committed_) unlink(file_.path().c_str());
}

void OutputFile::append(std::string_view bytes) {
  file_.write_at(size_, bytes);
  size_ += bytes.size();
}

void OutputFile::append(const Content& content) {
  content.for_each_block([this](std::string_view block) { append(block); });
}

void OutputFile::commit() {
  throw_if_interrupted();
  if (rename(file_.path().c_str(), path_.c_str()) != 0) throw_system_error("cannot write " + path_.string());
  committed_ = true;
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) : folder_(make_temporary_folder(parent)) {
  remove_leftovers(parent);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path(), ignored);
}

FileState state_of_file(const fs::path& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return {};
  return {status.st_ino, static_cast<uint64_t>(status.st_size), status.st_mode,
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

Content edit_on_disk(const Content& content, const std::function<void(const fs::path&)>& edit) {
  struct Copy {
    TemporaryFolder folder;
    std::optional<FileSource> source;
  };

  const auto copy = std::make_shared<Copy>();
  const fs::path path = fs::absolute(copy->folder.path() / "copy");
  OutputFile output(path, 0600);
  output.append(content);
  output.commit();
  edit(path);
  // This aliasing shared_ptr points to the source but owns the whole Copy, and so keeps the folder alive.
  return Content::of_source({copy, &copy->source.emplace(path)});
}

// This is room for the RECORD of over a million files.
constexpr uint64_t largest_metadata = 256'000'000;

void require_small_metadata(const std::string& file, uint64_t size) {
  if (size > largest_metadata)
    throw Error(fmt::format("{} is larger than the limit of {}", file, format_size(largest_metadata)));
}

std::string read_file(const fs::path& path) {
  std::error_code failure;
  if (fs::is_regular_file(path, failure)) require_small_metadata(path, fs::file_size(path));
  std::string bytes = read_up_to(path, largest_metadata + 1, failure);
  if (failure) throw Error(fmt::format("cannot read {}: {}", path.string(), failure.message()));
  require_small_metadata(path, bytes.size());
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes, mode_t mode) {
  OutputFile output(path, mode);
  output.append(bytes);
  output.commit();
}

}  // namespace rockpack
