// glibc looks for a name in this order:
//   1. Unless the requester has a RUNPATH: its RPATH, then that of the file that loaded it, and so on up.
//   2. LD_LIBRARY_PATH.
//   3. The requester's own RUNPATH.
//   4. ld.so.cache, then the default folders.
// It passes over a file for another architecture, and gives up at one that is no library at all.
#include "rpath/resolver.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "rpath/loader_cache.h"

namespace rockpack {
namespace {

constexpr const char* cache_file = "/etc/ld.so.cache";

// What $LIB means: Debian's loaders have a folder for each architecture, and the others lib64.
std::string library_folder(const ElfInfo& elf) {
  std::string cpu = architecture_name(elf);
  if (elf.machine == EM_386) cpu = "i386";
  if (elf.machine == EM_PPC64) cpu.replace(0, 3, "powerpc");
  const std::string multiarch = "lib/" + cpu + "-linux-gnu";
  std::error_code absent;
  if (fs::is_directory("/usr/" + multiarch, absent)) return multiarch;
  return elf.is_64bit ? "lib64" : "lib32";
}

std::vector<fs::path> default_folders(const ElfInfo& elf) {
  const std::string own = library_folder(elf);
  return {"/" + own, "/usr/" + own, "/lib", "/usr/lib"};
}

// The length of $NAME or ${NAME} at the start of `text`, or 0.
size_t token_length(std::string_view text, const std::string& name) {
  if (text.starts_with("${" + name + "}")) return name.size() + 3;
  if (!text.starts_with("$" + name)) return 0;
  const size_t length = name.size() + 1;
  const bool goes_on =
      length < text.size() && (std::isalnum(static_cast<uint8_t>(text[length])) || text[length] == '_');
  return goes_on ? 0 : length;
}

std::string expand_tokens(std::string_view text, const LoadedFile& file) {
  std::string result;
  while (!text.empty()) {
    size_t length = 1;
    if (text.front() != '$') {
      length = std::min(text.find('$'), text.size());
      result += text.substr(0, length);
    } else if (const size_t origin = token_length(text, "ORIGIN")) {
      result += file.path.parent_path().string();
      length = origin;
    } else if (const size_t lib = token_length(text, "LIB")) {
      result += library_folder(*file.elf);
      length = lib;
    } else if (const size_t platform = token_length(text, "PLATFORM")) {
      result += architecture_name(*file.elf);
      length = platform;
    } else {
      result += text.front();
    }
    text.remove_prefix(length);
  }
  return result;
}

// Makes a folder's path absolute and normalized. `..` after a symlink leads to the parent of its target, so a
// path with `..` is resolved on disk if that gives a different folder.
fs::path normal_folder(const fs::path& written) {
  const fs::path folder = written.empty() ? fs::current_path() : fs::absolute(written);
  fs::path normal = folder.lexically_normal();
  if (!normal.has_filename()) normal = normal.parent_path();
  if (folder.native().find("..") == std::string::npos) return normal;
  std::error_code absent;
  fs::path real = fs::canonical(folder, absent);
  return absent || fs::equivalent(real, normal, absent) ? normal : real;
}

struct Candidate {
  std::shared_ptr<const ElfInfo> elf;
  std::string fault;  // Why it cannot be used, if something is there but is no readable ELF file.
  bool ends_search = false;
};

Candidate read_candidate(const fs::path& path) {
  std::error_code absent;
  const fs::file_status status = fs::status(path, absent);
  if (!fs::exists(status))
    return {.fault = fs::is_symlink(path, absent) ? "a symlink that leads nowhere" : ""};
  if (access(path.c_str(), R_OK) != 0) return {.fault = "not readable"};
  if (!fs::is_regular_file(status))
    return {.fault = "not a file; the loader stops at it", .ends_search = true};
  const Content content = Content::of_file(path);
  if (!is_elf(content))
    return {.fault = "not an ELF file (a linker script?); the loader stops at it", .ends_search = true};
  return {std::make_shared<const ElfInfo>(read_elf(content, path))};
}

}  // namespace

std::vector<fs::path> expand_search_path(const std::string& search_path, const LoadedFile& file) {
  std::vector<fs::path> folders;
  // An empty item means the working folder, but an empty search path has no items.
  for (size_t start = 0; !search_path.empty() && start <= search_path.size();) {
    const size_t end = std::min(search_path.find(':', start), search_path.size());
    folders.push_back(normal_folder(expand_tokens(search_path.substr(start, end - start), file)));
    start = end + 1;
  }
  return folders;
}

struct Resolver::State {
  LoaderSettings settings;
  std::map<std::string, Candidate> candidates;
  std::optional<std::multimap<std::string, std::string>> cache;
  std::map<std::string, std::string> real_paths;
  std::map<std::string, std::vector<fs::path>> defaults_by_architecture;

  struct Search {
    std::string name;
    std::shared_ptr<const LoadedFile> requester;
    Resolution result;
    bool ended = false;
  };

  Candidate candidate_at(const fs::path& path) {
    if (const auto planned = settings.planned_files.find(path); planned != settings.planned_files.end())
      return {planned->second};
    const auto known = candidates.find(path.native());
    return (known == candidates.end() ? candidates.emplace(path, read_candidate(path)).first : known)->second;
  }

  // If a file is there but cannot be used, returns the reason.
  std::string try_file(Search& search, const fs::path& path) {
    const Candidate candidate = candidate_at(path);
    search.ended = candidate.ends_search;
    if (!candidate.elf) return candidate.fault;
    if (!same_architecture(*candidate.elf, *search.requester->elf))
      return "built for " + architecture_name(*candidate.elf);
    search.ended = true;
    if (candidate.elf->kind != ElfKind::shared_library) return "not a shared library; the loader stops at it";
    search.result.found =
        std::make_shared<const LoadedFile>(LoadedFile{path, candidate.elf, search.requester});
    return "";
  }

  void try_folders(Search& search, const std::vector<fs::path>& folders, const std::string& because) {
    for (const fs::path& folder : folders)
      if (!search.ended)
        search.result.searched.push_back({folder, because, try_file(search, folder / search.name)});
  }

  void try_search_path(Search& search, const LoadedFile& owner, const std::string& tag,
                       const std::optional<std::string>& search_path) {
    if (search_path && !search.ended)
      try_folders(search, expand_search_path(*search_path, owner),
                  tag + " of " + owner.path.filename().string());
  }

  void try_system(Search& search) {
    const ElfInfo& elf = *search.requester->elf;
    std::vector<fs::path>& defaults =
        defaults_by_architecture[architecture_name(elf) + (elf.is_64bit ? "" : "/32")];
    if (defaults.empty()) defaults = default_folders(elf);
    if (!cache) cache = elf::parse_loader_cache(access(cache_file, R_OK) == 0 ? read_file(cache_file) : "");

    std::string skipped;
    for (auto [entry, end] = cache->equal_range(search.name); entry != end && !search.ended; ++entry) {
      const std::string& path = entry->second;
      const auto holds_it = [&](const fs::path& folder) { return path.starts_with(folder.string() + "/"); };
      skipped = elf.skips_default_folders && std::ranges::any_of(defaults, holds_it)
                    ? "in a default folder, and the file was linked with -z nodefaultlib"
                    : try_file(search, path);
    }
    search.result.searched.push_back({cache_file, "ld.so.cache", skipped});
    if (!elf.skips_default_folders) try_folders(search, defaults, "default");
  }
};

Resolver::Resolver(LoaderSettings settings) : state_(std::make_unique<State>(State{std::move(settings)})) {
  for (fs::path& folder : state_->settings.library_path) folder = normal_folder(folder);
}

Resolver::~Resolver() = default;

Resolution Resolver::resolve(const std::string& name, const std::shared_ptr<const LoadedFile>& requester) {
  const fs::path wanted = expand_tokens(name, *requester);
  State::Search search{wanted.filename(), requester};
  if (wanted.has_parent_path()) {
    state_->try_folders(search, {normal_folder(wanted.parent_path())}, "the path in the name");
    return search.result;
  }
  if (!requester->elf->runpath) {
    for (const LoadedFile* file = requester.get(); file != nullptr; file = file->parent.get())
      if (!file->elf->runpath) state_->try_search_path(search, *file, "RPATH", file->elf->rpath);
  }
  state_->try_folders(search, state_->settings.library_path, "LD_LIBRARY_PATH");
  state_->try_search_path(search, *requester, "RUNPATH", requester->elf->runpath);
  if (state_->settings.use_system && !search.ended) state_->try_system(search);
  state_->try_folders(search, state_->settings.last_folders, "the folders that were given");
  return search.result;
}

const std::string& Resolver::real_path(const fs::path& path) {
  const auto [real, is_new] = state_->real_paths.try_emplace(path);
  if (!is_new) return real->second;
  std::error_code planned;
  const fs::path on_disk = fs::canonical(path, planned);
  return real->second = planned ? path : on_disk;
}

LoadOrder load_order(Resolver& resolver, const std::shared_ptr<const LoadedFile>& root) {
  LoadOrder order;
  std::set<std::string> names;
  std::set<std::string_view> real_paths;
  const auto load = [&](const std::shared_ptr<const LoadedFile>& file) {
    if (!real_paths.insert(resolver.real_path(file->path)).second) return;
    if (!file->elf->soname.empty()) names.insert(file->elf->soname);
    order.files.push_back(file);
  };

  const auto seek = [&](const std::string& name, const std::shared_ptr<const LoadedFile>& file,
                        bool is_required) {
    const std::string expanded = expand_tokens(name, *file);
    if (names.contains(expanded)) return;
    Resolution resolution = resolver.resolve(name, file);
    if (resolution.found) {
      names.insert(expanded);
      load(resolution.found);
    } else if (is_required) {
      order.missing.push_back({name, file, std::move(resolution.searched)});
    }
  };

  load(root);
  for (size_t i = 0; i < order.files.size(); ++i) {
    const std::shared_ptr<const LoadedFile> file = order.files[i];
    for (const std::string& name : file->elf->needed) seek(name, file, true);
    for (const std::string& name : file->elf->filtees) seek(name, file, true);
    for (const std::string& name : file->elf->auxiliaries) seek(name, file, false);
  }
  return order;
}

LoadOrder load_order_here(const fs::path& file) {
  const auto elf = std::make_shared<const ElfInfo>(read_elf(Content::of_file(file), file));
  // The kernel resolves a program's symlinks before the loader works out $ORIGIN.
  const auto root = std::make_shared<const LoadedFile>(
      LoadedFile{elf->kind == ElfKind::executable ? fs::canonical(file) : fs::absolute(file), elf});
  Resolver resolver({.library_path = expand_search_path(
                         replace_all(environment_variable("LD_LIBRARY_PATH"), ";", ":"), *root)});
  return load_order(resolver, root);
}

}  // namespace rockpack
