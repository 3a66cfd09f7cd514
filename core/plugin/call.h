// The state behind `rockpack_call`, which stands for one run of a plugin's function: what the function may
// use, what it has handed over, and the memory and files that must last until it returns.
#pragma once

#include <deque>
#include <exception>
#include <mutex>

#include "base/file.h"
#include "core/plugin/format.h"
#include "core/plugin/marshal.h"
#include "formats/spool.h"
#include "formats/tar.h"
#include "formats/zip/writer.h"

namespace rockpack::boundary {

// A zip or a tar that a plugin is packing. Each starts as a temporary file beside the final archive, so that
// the outermost one only has to be renamed.
struct OpenArchive {
  explicit OpenArchive(const fs::path& artifact) : output(artifact) {}

  OutputFile output;
  std::optional<ZipWriter> zip;  // None for a tar.
  bool stored = false;
  TarCodec codec = TarCodec::zstd;
  std::optional<Content> finished;
  ArchiveDigests digests;  // The digests of a zip, computed while it was written.
};

// Remembers the digest of a large file that was unpacked, so that it need not be hashed again. The digest is
// valid for as long as the file keeps this state.
struct UnpackedFile {
  static constexpr uint64_t least_size = uint64_t{1} << 15;

  FileState state;
  std::string sha256;
};

}  // namespace rockpack::boundary

struct rockpack_call {
  std::string subject;  // "the wheel format"
  std::string origin;   // The plugin's file; empty for a built-in format.

  // What the function that is running may use.
  const rockpack::Variant* variant = nullptr;
  rockpack::PackageId planned{};
  const rockpack::WriteSettings* settings = nullptr;
  rockpack::fs::path artifact_path;
  std::string archive_name;  // Names the archive that the function reads, in messages.
  const rockpack::UpdatePage* update_page = nullptr;
  bool collects_reports = false;  // Otherwise a reported error fails the call.

  // What it has handed over.
  std::vector<rockpack::Diagnostic> reports;
  std::optional<rockpack::Plan> package;
  std::vector<rockpack::PackageFile> files;
  // For each stub, by its position in `files`: the library that it needs.
  std::map<size_t, rockpack::sdk::Provider> stubs;
  const rockpack::Content* artifact = nullptr;
  std::string index_record;

  rockpack::boundary::Arena arena;
  // With `writes_in_parts`, this holds the latest list of packed members in place of `arena`.
  rockpack::boundary::Arena latest_part;
  bool writes_in_parts = false;
  rockpack::Spool spool;
  std::deque<rockpack::boundary::OpenArchive> archives;
  std::deque<rockpack::TemporaryFolder> folders;
  // The large files that were unpacked, by their paths in the folder. The plugin may still move or replace
  // them.
  std::map<std::string, rockpack::boundary::UnpackedFile> unpacked;

  const rockpack_content* keep(rockpack::Content content) {
    return rockpack::boundary::handle_of(arena.keep(std::move(content)));
  }
  // The first failure is the one that is reported.
  void fail(std::exception_ptr failure);
  bool failed() const;
  void throw_if_failed() const;
  // Throws an error that blames the plugin for breaking a rule of the boundary.
  [[noreturn]] void misuse(const std::string& what) const;

 private:
  mutable std::mutex mutex_;
  std::exception_ptr failure_;
};

namespace rockpack::boundary {

const rockpack_host* services();
void add_archive_services(rockpack_host& table);

// Wraps `service`, which may throw, in a C function for the table of services. An exception fails the call,
// and the wrapper does nothing once the call has failed.
template <auto service>
struct Guarded;

template <class Result, class... Arguments, Result (*service)(rockpack_call&, Arguments...)>
struct Guarded<service> {
  static Result run(rockpack_call* call, Arguments... arguments) noexcept {
    try {
      if (!call->failed()) return service(*call, arguments...);
    } catch (...) {
      call->fail(std::current_exception());
    }
    return Result();
  }
};

template <auto service>
constexpr auto guarded = Guarded<service>::run;

// Moves the archive that the plugin handed over to `path`, atomically.
ArchiveInfo commit_artifact(rockpack_call& call, const fs::path& path, const PlaceArchive& place = {});

// Gives each stub its content, and reports paths that escape or are taken twice.
void complete_plan(Plan& plan, const rockpack_call& call, const std::vector<const Plan*>& siblings,
                   Diagnostics& diagnostics);

}  // namespace rockpack::boundary
