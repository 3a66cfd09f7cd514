// A wheel while it is being planned, and the passes that fill it in.
#pragma once

#include <map>

#include "plugins/wheel/wheel.h"

namespace rockpack::wheel {

// A file of this wheel or of a sibling that needs a second name, such as the target of a symlink. A wheel
// cannot hold symlinks, and the kind decides what takes their place.
struct Target {
  enum class Kind { library, program, other };

  Kind kind = Kind::other;
  sdk::Provider provider;  // For a stub, that of the real library.
  std::string install_path;
  sdk::Content content = nullptr;
  bool executable = false;
};

constexpr std::string_view linker_script_mark = "/* GNU ld script */";

struct Draft {
  const sdk::Host& host;
  const sdk::Payload& payload;
  const std::vector<sdk::Package>& siblings;
  WheelName name;
  Scheme scheme;
  // The folder in site-packages that holds the install prefix: "_<tree>/". Wheels that need each other share
  // it, so that lib/, include/ and share/ fit together again once they are all installed.
  std::string tree;
  std::vector<sdk::File> files;
  // Maps each library name that the wheel drops to the name under which that library is stored, usually its
  // SONAME. CMake and pkg-config files are rewritten with this. It covers the siblings' libraries too.
  std::map<std::string, std::string> renamed;
  // Maps each symlink to a folder, the siblings' included, to its target. Both are archive paths that end in
  // a slash.
  std::map<std::string, std::string> folder_links;
  // The package and the entry of the library that each stub stands for, by the stub's path.
  std::map<std::string, std::pair<std::string, size_t>> stubs;

  sdk::File& place(const sdk::Entry& entry, const std::string& archive_path);
  sdk::File& make(const std::string& archive_path, std::string_view text, bool executable = false);
  sdk::File& make_stub(const std::string& archive_path, const Target& library);
  sdk::File& make_linker_script(const std::string& archive_path, const Target& library);
  sdk::File& make_launcher(const std::string& archive_path, const Target& program);
  // `owner` is null for a file of this wheel.
  Target target_of(const sdk::File& file, const sdk::Package* owner = nullptr) const;
  const sdk::Package* sibling(const std::string& package) const;
  // Where a sibling's file lies beside this wheel's, whichever Python the sibling was planned for.
  std::string install_path_of(const sdk::Package& sibling, const sdk::File& file) const;
};

inline std::optional<PythonFile> as_python_file(const sdk::Entry& entry) {
  return entry.area == sdk::Area::prefix ? python_file_at(entry.path) : std::nullopt;
}

WheelName choose_name(const sdk::Host& host, const sdk::PlanRequest& request);

// The folder of site-packages to which a native program of .data/scripts moves if it needs an RPATH. The path
// from bin/ to site-packages names a Python version, so it is not known until the wheel is installed.
std::string scripts_folder(const Draft& draft);

// The passes of `plan`, which fill in the draft.
void place_entries(Draft& draft);
void fill_folder_links(Draft& draft);
void add_commands(Draft& draft);
void relocate_interpreters(Draft& draft);
void relocate_build_files(Draft& draft);
// Returns the lines for entry_points.txt by which scikit-build-core finds the tree, or "" if none are needed.
std::string add_cmake_forwarders(Draft& draft);
MailHeaders add_dist_info(Draft& draft, const std::string& entry_points);

// A CycloneDX document of the payload's origins, which keeps the components of an earlier one.
std::string make_sbom(const Draft& draft, const std::string& earlier);

}  // namespace rockpack::wheel
