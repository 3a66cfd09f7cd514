// What a channel's catalog says of one file, and the order of a package's releases.
#pragma once

#include <ctime>

#include "core/model/record.h"
#include "core/model/verdict.h"
#include "core/sign/statement.h"

namespace rockpack {

// The part of a catalog entry that the file's signed statement repeats, so that it can be checked.
struct ListedFile {
  std::string path;
  std::string sha256;
  uint64_t size = 0;
  std::string name;
  std::string version;  // As its build spelt it, which is the same in every format.
  std::string format;
  // This lacks the glibc floor if the format's platform name has none, as conda's does not.
  Platform platform;
  PythonAbi python;
  std::vector<std::string> gpus;
  std::vector<std::string> device_targets;
  SplitRole split_role = SplitRole::plain;
  std::string host;  // For a device package or a shared one, the name of its host package.

  // The two parts of `path`: its GPU folder, which may be empty, and the rest.
  std::string gpu_folder() const;
  std::string channel_file() const;
  // The normalized name of the package whose release it is part of: its host package's, or else its own.
  std::string release_name() const { return normalize_project_name(has_host(split_role) ? host : name); }
  // The GPUs that it was built for or, if it names none, those that its code covers.
  const std::vector<std::string>& served_gpus() const { return gpus.empty() ? device_targets : gpus; }
  // Its format, Python and architecture. Two builds of one release can replace each other only if this is
  // equal and they are for the same GPUs.
  std::string build_kind() const;
  bool operator==(const ListedFile&) const = default;
};

// What it takes to install a file. Its signed statement says this too.
struct FileNeeds {
  std::vector<std::string> requirements;
  std::vector<std::string> siblings;  // The paths of its direct and indirect siblings.
  std::string glibc;                  // Its glibc floor, if the format's platform name has no place for one.
  std::string python_limit;           // A wheel's Requires-Python.
  // True for a runtime or devel package with no device code. It is the same file whichever GPU's build
  // published it first, so the GPUs in its listing do not limit it.
  bool suits_any_gpu = false;

  bool operator==(const FileNeeds&) const = default;
};

// How the indexes keep installers away from a file that is yanked, has failed, or needs such a file.
struct Withdrawal {
  std::string reason;
  bool is_hidden = false;  // If true, the indexes leave it out. Otherwise they mark it as yanked.

  bool operator==(const Withdrawal&) const = default;
};

// A file's whole entry in the catalog.
struct Listing : ListedFile {
  // A catalog of rockpack 0.2 lacks these, until a command that writes to the channel adds them.
  std::optional<FileNeeds> needs;
  std::string batch;  // An id shared by the files that were published together, from one dist or promotion.
  time_t published = 0;  // 0 if the catalog does not say.
  std::map<std::string, Verdict> verdicts;
  // A line of text for each thing that the user's machine must supply.
  std::vector<std::string> machine_needs;
  std::optional<std::string> yanked;  // The reason, which may be empty.
  bool has_debug_files = false;       // Its statement names them.
  bool has_failure_report = false;
  bool is_superseded = false;  // Its failure report says that it has passed since.
  // For each arriving file that needs this one, by path, the time at which its publisher began to send it.
  // `prune` spares this file meanwhile. See claims.h.
  std::map<std::string, time_t> claims;
  std::optional<Withdrawal> withdrawal;  // How the indexes withdraw it, as of their last finished update.
  bool is_unsettled = false;  // Its index entries are being changed, so they may not match `withdrawal`.

  // `platform`, together with the glibc floor from `needs`.
  Platform full_platform() const;
  bool is_sound() const { return !yanked && (!has_failure_report || is_superseded); }
  bool operator==(const Listing&) const = default;
};

// How long a publisher may take before its claims and its unlisted files count as abandoned.
inline constexpr time_t longest_publish_seconds = time_t{24} * 3600;

Listing listing_of(const ArtifactRecord& record);
// Unlike a record, a statement also gives the listing's needs and verdicts.
Listing listing_of(const Statement& statement);

// The version without its local part after the `+`, since a commit's hash does not say which build is newer.
Version public_version(const std::string& version);

// Groups the listings by version, the oldest release first. Releases are ordered by public version, and those
// that differ only after the `+` by their order in `listings`, which is that of publication. This is what
// "newest" means to every command.
std::vector<std::vector<Listing>> releases_in(const std::vector<Listing>& listings);
// The files that `file` is compared with as its previous release. They are those of the newest earlier
// release, not yanked, that has its format, architecture and Python. For a new Python, any Python will do.
// `file` itself need not be listed, and the result may be empty.
std::vector<Listing> predecessors(const ListedFile& file, const std::vector<Listing>& listings);
// The files among `listings` that were split from this host package and are not yanked.
std::vector<Listing> device_packages_of(const ListedFile& host, std::vector<Listing> listings);

}  // namespace rockpack
