// What a channel's catalog says of one file, and the order of a package's releases.
#pragma once

#include <ctime>

#include "core/model/record.h"
#include "core/model/verdict.h"
#include "core/sign/statement.h"

namespace rockpack {

// What a file's signed statement says too.
struct ListedFile {
  std::string path;
  std::string sha256;
  uint64_t size = 0;
  std::string name;
  std::string version;  // As its build spelt it, which is the same in every format.
  std::string format;
  Platform platform;  // Without the glibc of a format whose spelling has no place for it.
  PythonAbi python;
  std::vector<std::string> gpus;
  std::vector<std::string> device_targets;
  SplitRole split_role = SplitRole::plain;
  std::string host;  // Of a device package or a shared one.

  // The two parts of its path.
  std::string gpu_folder() const;
  std::string channel_file() const;
  // The normalized name of the package whose release it is part of: its host's, or else its own.
  std::string release_name() const { return normalize_project_name(has_host(split_role) ? host : name); }
  // Those that it names, else those that its code covers.
  const std::vector<std::string>& served_gpus() const { return gpus.empty() ? device_targets : gpus; }
  // It differs between the builds of one release that cannot stand in for each other, their GPUs aside.
  std::string build_kind() const;
  bool operator==(const ListedFile&) const = default;
};

// What it takes to install a file. Its signed statement says this too.
struct FileNeeds {
  std::vector<std::string> requirements;
  std::vector<std::string> siblings;  // Their paths, and those of theirs.
  std::string glibc;                  // For a format whose spelling of a platform has no place for it.
  std::string python_limit;           // A wheel's Requires-Python.
  // A runtime with no device code is the same file whichever GPU's build published it first.
  bool suits_any_gpu = false;

  bool operator==(const FileNeeds&) const = default;
};

// How the indexes keep installers from a file.
struct Withdrawal {
  std::string reason;
  bool is_hidden = false;  // It is left out of the indexes. Otherwise they mark it as yanked.

  bool operator==(const Withdrawal&) const = default;
};

struct Listing : ListedFile {
  // None in a catalog of rockpack 0.2, until a command writes to the channel.
  std::optional<FileNeeds> needs;
  std::string batch;     // The same for the files that were judged together, as a dist or a promotion.
  time_t published = 0;  // 0 if the catalog does not say.
  std::map<std::string, Verdict> verdicts;
  std::vector<std::string> machine_needs;  // A line for each.
  std::optional<std::string> yanked;       // The reason, which may be empty.
  bool has_debug_files = false;            // Its statement names them.
  bool has_failure_report = false;
  bool is_superseded = false;  // Its report says that it has passed since.
  // By path, when a publisher began to send a file that needs this one. `prune` spares it meanwhile.
  std::map<std::string, time_t> claims;
  std::optional<Withdrawal> withdrawal;  // What the indexes were last told.
  bool is_unsettled = false;             // They are being told something else, and may say either.

  // With the glibc that its needs name.
  Platform full_platform() const;
  bool is_sound() const { return !yanked && (!has_failure_report || is_superseded); }
  bool operator==(const Listing&) const = default;
};

// How long a publisher may take before its claims and its unlisted files count as abandoned.
inline constexpr time_t longest_publish_seconds = time_t{24} * 3600;

Listing listing_of(const ArtifactRecord& record);
// With its needs and verdicts.
Listing listing_of(const Statement& statement);

// Without its local part: a commit's hash says nothing of which build is newer.
Version public_version(const std::string& version);

// The listings of each version, the oldest first: by public version, and then by their order in `listings`.
// This is what "newest" means to every command.
std::vector<std::vector<Listing>> releases_in(const std::vector<Listing>& listings);
// The builds that this one follows, which need not be listed: those that are not yanked of the newest earlier
// release with its Python or else, for a new Python, in its format. It may be empty.
std::vector<Listing> predecessors(const ListedFile& file, const std::vector<Listing>& listings);
// Those among `listings` that were split from this host.
std::vector<Listing> device_packages_of(const ListedFile& host, std::vector<Listing> listings);

}  // namespace rockpack
