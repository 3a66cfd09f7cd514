#include "core/channel/debug_files.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <mutex>

#include "base/digest.h"
#include "base/lists.h"
#include "base/text.h"
#include "core/channel/statements.h"

namespace rockpack {
namespace {

// The build ids that the listings' statements name. None if a statement cannot be read, since it might name
// any id.
std::optional<std::set<std::string>> debug_ids_of(std::vector<Listing> listings, const Store& store) {
  std::erase_if(listings, [](const Listing& listing) { return !listing.has_debug_files; });
  std::set<std::string> ids;
  bool is_complete = true;
  std::mutex mutex;
  over_connections(listings.size(), [&](size_t i) {
    Statement statement;
    const bool is_read = succeeds([&] { statement = peek_statement(store, listings[i].path); });
    const std::lock_guard lock(mutex);
    is_complete = is_complete && is_read;
    for (const RecordedDebugFile& file : statement.record.debug_files) ids.insert(file.id);
  });
  return is_complete ? std::optional(ids) : std::nullopt;
}

// Returns what `read` gives, or none if it finds a file that is not as it was signed.
template <class Read>
auto unless_refused(Read read) -> std::optional<decltype(read())> {
  try {
    return read();
  } catch (const Error& error) {
    if (error.code() != ExitCode::check_failed) throw;
    return std::nullopt;
  }
}

// The debug files of all the statements in the channel that a trusted key has signed.
std::vector<RecordedDebugFile> signed_debug_files(const Store& store, const std::vector<PublicKey>& trusted) {
  std::vector<Listing> listings;
  for (const auto& [name, page] : Catalog(store).all_pages())
    std::ranges::copy_if(page.files, std::back_inserter(listings), &Listing::has_debug_files);
  std::vector<RecordedDebugFile> files;
  std::mutex mutex;
  over_connections(listings.size(), [&](size_t i) {
    const auto statement = unless_refused([&] { return read_signed_statement(store, listings[i], trusted); });
    const std::lock_guard lock(mutex);
    if (statement) append(files, statement->record.debug_files);
  });
  return files;
}

// Reads the channel's file for this build id. Returns none unless it is one of `signed_for`.
std::optional<Fetched> fetch_signed(const Store& store, const std::string& id,
                                    std::vector<RecordedDebugFile> signed_for) {
  std::erase_if(signed_for, [&](const RecordedDebugFile& file) { return file.id != id; });
  if (signed_for.empty()) return std::nullopt;
  const uint64_t longest = std::ranges::max(signed_for, {}, &RecordedDebugFile::size).size;
  auto fetched = unless_refused([&] { return store.fetch(debug_file_path(id), longest, {}); });
  if (fetched && std::ranges::count(signed_for, fetched->sha256, &RecordedDebugFile::sha256) == 0)
    fetched.reset();
  return fetched;
}

}  // namespace

std::string find_debug_damage(const ArtifactRecord& record) {
  for (const RecordedDebugFile& file : record.debug_files) {
    const fs::path path = record.root / debug_file_path(file.id);
    if (!fs::exists(path))
      return fmt::format(
          "the debug information of {} is missing from the dist: copy the whole dist, with {}/", file.file,
          debug_folder);
    if (to_hex(sha256(Content::of_file(path))) != file.sha256)
      return fmt::format("the debug information of {} was changed after the build", file.file);
  }
  return "";
}

Upload::SendDebugFile debug_files_from_dist(const ArtifactRecord& record) {
  return [root = record.root](const Store& store, const RecordedDebugFile& file) {
    const HashedFile hashed = hash_file(root / debug_file_path(file.id));
    if (hashed.sha256 != file.sha256)
      throw Error(hashed.path.string() + " changed while it was being published");
    store.create(debug_file_path(file.id), hashed);
  };
}

Upload::SendDebugFile debug_files_from_channel(const Store& source, const std::vector<PublicKey>& trusted) {
  // The channel's statements are read only if they are needed, and then once.
  const std::shared_future<std::vector<RecordedDebugFile>> all_signed =
      std::async(std::launch::deferred, [&] { return signed_debug_files(source, trusted); });
  return [&source, all_signed](const Store& store, const RecordedDebugFile& file) {
    if (!source.has(debug_file_path(file.id))) return;
    std::optional<Fetched> fetched = fetch_signed(source, file.id, {file});
    // The source channel may hold an earlier release's file under this build id, with other bytes than the
    // record names. That is the file which serves this package there, so it is the one that is copied.
    if (!fetched) fetched = fetch_signed(source, file.id, all_signed.get());
    if (fetched) store.copy(fetched->key, source, *fetched);
  };
}

void store_debug_files(const std::vector<const Upload*>& uploads, const Store& store,
                       std::set<std::string>& settled, Reporter& reporter) {
  std::set<std::string> ids = settled;
  std::vector<std::pair<const Upload*, const RecordedDebugFile*>> files;
  for (const Upload* upload : uploads)
    for (const RecordedDebugFile& file : upload->statement.record.debug_files)
      if (ids.insert(file.id).second) files.emplace_back(upload, &file);

  std::mutex mutex;
  std::set<std::string> differing;
  std::set<std::string> unsent;
  std::pair<size_t, uint64_t> sent;
  over_connections(files.size(), [&](size_t i) {
    const RecordedDebugFile& file = *files[i].second;
    std::optional<std::string> digest = store.digest_of(debug_file_path(file.id));
    const bool is_new = !digest;
    if (is_new) {
      files[i].first->send_debug_file(store, file);
      digest = store.digest_of(debug_file_path(file.id));
    }
    const std::lock_guard lock(mutex);
    if (is_new || digest != file.sha256) settled.insert(file.id);
    if (digest != file.sha256) (digest ? differing : unsent).insert(file.file);
    if (digest && is_new) sent = {sent.first + 1, sent.second + file.size};
  });
  if (sent.first > 0)
    reporter.status(
        fmt::format("sent {} ({})", count_of(sent.first, "debug file"), format_size(sent.second)));
  if (!unsent.empty()) {
    reporter.warning({.message = "some debug information was left behind, since the source channel has no "
                                 "file under its build id that a trusted key has signed",
                      .notes = first_few({unsent.begin(), unsent.end()}, 8)});
  }
  if (differing.empty()) return;
  reporter.warning(
      {.message =
           "some debug information was not stored, since other bytes were published first under its build id",
       .notes = first_few({differing.begin(), differing.end()}, 8),
       .help = "a debugger gets that one, which serves only if it is from the same link and has its DWARF"});
}

void prune_debug_files(const std::vector<Listing>& going, std::vector<Listing> staying, const Store& store,
                       Reporter& reporter) {
  // An unreadable statement is skipped here. It is gone if an earlier `prune` had begun to delete the
  // package, and that run had deleted the package's debug files first.
  std::set<std::string> unused;
  for (const Listing& listing : going)
    unused.merge(debug_ids_of({listing}, store).value_or(std::set<std::string>()));
  if (unused.empty()) return;
  // A publisher may have added a file since the plan was made.
  std::set<std::string> paths;
  for (const Listing& listing : staying) paths.insert(listing.path);
  for (const auto& [name, page] : Catalog(store).all_pages())
    for (const Listing& listing : page.files)
      if (paths.insert(listing.path).second) staying.push_back(listing);
  const std::optional<std::set<std::string>> used = debug_ids_of(std::move(staying), store);
  if (!used) {
    reporter.warning(
        {.message =
             "no debug information is pruned, since the statement of a file that stays cannot be read"});
    return;
  }
  std::vector<std::string> ids;
  std::ranges::set_difference(unused, *used, std::back_inserter(ids));
  over_connections(ids.size(), [&](size_t i) { store.remove({debug_file_path(ids[i])}); });
}

}  // namespace rockpack
