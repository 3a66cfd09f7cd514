// Finds libraries where glibc's loader would, without running anything. It ignores LD_PRELOAD, and builds for
// particular CPUs in glibc-hwcaps folders, since a package must run on any CPU.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "rpath/elf_info.h"

namespace rockpack {

// A file as it would be loaded into a process. `parent` is the file that loaded it, whose RPATH it inherits.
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

// It caches the files that it has read, so it must be used by only one thread at a time.
class Resolver {
 public:
  explicit Resolver(LoaderSettings settings);
  ~Resolver();

  // Finds the library for one NEEDED entry of `requester`, or for one name that it gives to dlopen.
  Resolution resolve(const std::string& name, const std::shared_ptr<const LoadedFile>& requester);
  // The path with its symlinks resolved, or the path itself if it is not on disk.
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
  std::vector<std::shared_ptr<const LoadedFile>> files;  // In symbol lookup order, the root first.
  std::vector<MissingLibrary> missing;
};

// Everything that loading `root` would map. Like the loader it goes breadth first, and does not search again
// for a name that is already loaded.
LoadOrder load_order(Resolver& resolver, const std::shared_ptr<const LoadedFile>& root);
// The same for a file on disk, with this process's LD_LIBRARY_PATH.
LoadOrder load_order_here(const fs::path& file);

}  // namespace rockpack
