// One run of a plugin's function: what it may do, what it has handed over, and what must outlive it.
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

// Every archive starts as a temporary file beside the artifact, so that the outermost is only renamed.
struct OpenArchive {
  explicit OpenArchive(const fs::path& artifact) : output(artifact) {}

  OutputFile output;
  std::optional<ZipWriter> zip;  // None for a tar.
  bool stored = false;
  TarCodec codec = TarCodec::zstd;
  std::optional<Content> finished;
  ArchiveDigests digests;  // Those that writing it gave.
};

// The digest holds for as long as the file keeps this state.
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
  std::string archive_name;  // Of the archive that it reads, for messages.
  const rockpack::UpdatePage* update_page = nullptr;
  bool collects_reports = false;

  // What it has handed over.
  std::vector<rockpack::Diagnostic> reports;
  std::optional<rockpack::Plan> package;
  std::vector<rockpack::PackageFile> files;
  std::map<size_t, rockpack::sdk::Provider> stubs;  // The real library of each of `files` that is a stub.
  const rockpack::Content* artifact = nullptr;
  std::string index_record;

  rockpack::boundary::Arena arena;
  rockpack::boundary::Arena latest_part;  // In place of `arena`, for what `archive_add` returns.
  bool writes_in_parts = false;
  rockpack::Spool spool;
  std::deque<rockpack::boundary::OpenArchive> archives;
  std::deque<rockpack::TemporaryFolder> folders;
  // By their paths in the folder, the large files that were unpacked, which a plugin may yet move or replace.
  std::map<std::string, rockpack::boundary::UnpackedFile> unpacked;

  const rockpack_content* keep(rockpack::Content content) {
    return rockpack::boundary::handle_of(arena.keep(std::move(content)));
  }
  // The first failure is the one that is reported.
  void fail(std::exception_ptr failure);
  bool failed() const;
  void throw_if_failed() const;
  // For a plugin that breaks the boundary's rules.
  [[noreturn]] void misuse(const std::string& what) const;

 private:
  mutable std::mutex mutex_;
  std::exception_ptr failure_;
};

namespace rockpack::boundary {

const rockpack_host* services();
void add_archive_services(rockpack_host& table);

// Makes `service`, which takes a call and may throw, into a function that a plugin can be given.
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

// Puts the call's artifact at `path`, in one step.
ArchiveInfo commit_artifact(rockpack_call& call, const fs::path& path, const PlaceArchive& place = {});

// Gives each stub its content, and reports paths that escape or are taken twice.
void complete_plan(Plan& plan, const rockpack_call& call, const std::vector<const Plan*>& siblings,
                   Diagnostics& diagnostics);

}  // namespace rockpack::boundary
