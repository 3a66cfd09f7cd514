// Finds libraries where glibc's loader would, without running anything.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "rpath/elf_info.h"

namespace rockpack {

// A file in a process. It inherits the RPATH of the file that loaded it.
struct LoadedFile {
  fs::path path;  // Absolute. Its folder is $ORIGIN.
  std::shared_ptr<const ElfInfo> elf;
  std::shared_ptr<const LoadedFile> parent;
};

inline std::shared_ptr<const LoadedFile> read_loaded_file(const fs::path& path) {
  const auto elf = std::make_shared<const ElfInfo>(read_elf(Content::of_file(path), path));
  return std::make_shared<const LoadedFile>(LoadedFile{path, elf});
}

struct SearchedPlace {
  std::string place;    // A folder, or the cache file.
  std::string because;  // "RPATH of libfoo.so", "LD_LIBRARY_PATH", "ld.so.cache", "default"
  std::string skipped;  // Why a file of that name was rejected, if there was one.
};

struct Resolution {
  std::shared_ptr<const LoadedFile> found;  // Null if nothing was.
  std::vector<SearchedPlace> searched;
};

struct LoaderSettings {
  std::vector<fs::path> library_path;  // What LD_LIBRARY_PATH would hold.
  bool use_system = true;              // ld.so.cache and the default folders.
  std::vector<fs::path> last_folders;  // Searched after those.
  // Files that are not on disk yet, by normalized absolute path. They take precedence over the disk.
  std::map<fs::path, std::shared_ptr<const ElfInfo>> planned_files;
};

// Remembers the files that it has read. For one thread at a time.
class Resolver {
 public:
  explicit Resolver(LoaderSettings settings);
  ~Resolver();

  // One NEEDED entry, or one name given to dlopen.
  Resolution resolve(const std::string& name, const std::shared_ptr<const LoadedFile>& requester);
  // With its symlinks followed, if it is on disk.
  const std::string& real_path(const fs::path& path);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// The folders of a search path, with $ORIGIN, $LIB and $PLATFORM filled in.
std::vector<fs::path> expand_search_path(const std::string& search_path, const LoadedFile& file);

struct MissingLibrary {
  std::string name;
  std::shared_ptr<const LoadedFile> requester;
  std::vector<SearchedPlace> searched;
};

struct LoadOrder {
  std::vector<std::shared_ptr<const LoadedFile>> files;  // The root first: its symbol scope, in order.
  std::vector<MissingLibrary> missing;
};

// Everything that loading `root` maps: breadth first, and a name that is already loaded is not sought again.
LoadOrder load_order(Resolver& resolver, const std::shared_ptr<const LoadedFile>& root);
// The same for a file on disk, with this process's LD_LIBRARY_PATH.
LoadOrder load_order_here(const fs::path& file);

}  // namespace rockpack
