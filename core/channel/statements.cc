#include "core/channel/statements.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/channel/failure_reports.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

std::string read_bundle(const Store& store, const std::string& path) {
  const std::optional<std::string> bundle = store.read(path + bundle_suffix);
  if (!bundle)
    throw Error(fmt::format("{} is not signed: there is no {} beside it", store.url(path), bundle_suffix),
                ExitCode::check_failed);
  return *bundle;
}

[[noreturn]] void refuse_mismatch(const Store& store, const std::string& path, const ArtifactRecord& record) {
  throw Error(
      Diagnostic{.message = store.url(path) + " is not what the channel says it is",
                 .notes = {fmt::format("its signature is for {} {} for {}, at {}, with SHA-256 {}",
                                       record.name, record.version, gpu_list(record.gpus),
                                       record.channel_path(), record.archive.sha256)},
                 .help = "the channel was changed by someone other than the publisher; tell its owner"},
      ExitCode::check_failed);
}

Statement open_statement(const Store& store, const ChannelFile& file, const std::vector<PublicKey>& trusted) {
  const std::string origin = store.url(file.path + bundle_suffix);
  Statement statement = parse_statement(open_bundle(read_bundle(store, file.path), trusted, origin), origin);
  if (statement.record.channel_path() != file.path || statement.record.archive.sha256 != file.sha256)
    refuse_mismatch(store, file.path, statement.record);
  return statement;
}

}  // namespace

std::string gpu_list(const std::vector<std::string>& gpus) {
  return gpus.empty() ? "no named GPU" : join(gpus, ", ");
}

Statement peek_statement(const Store& store, const std::string& path) {
  const std::string origin = store.url(path + bundle_suffix);
  return parse_statement(peek_bundle(read_bundle(store, path), origin), origin);
}

Statement read_signed_statement(const Store& store, const Listing& listing,
                                const std::vector<PublicKey>& trusted) {
  Statement statement = open_statement(store, {listing.path, listing.sha256}, trusted);
  if (!listing.ListedFile::operator==(listing_of(statement.record)))
    refuse_mismatch(store, listing.path, statement.record);
  if (listing.has_failure_report) add_failure_report(store, statement, trusted);
  return statement;
}

Statement read_needed_statement(const Store& store, const ChannelFile& file, const ArtifactRecord& dependent,
                                const std::vector<PublicKey>& trusted) {
  Statement statement = open_statement(store, file, trusted);
  for (const Listing& listing : Catalog(store).listings(statement.record.name)) {
    if (listing.path != file.path) continue;
    if (listing.yanked) {
      throw Error(Diagnostic{.message = fmt::format("{} {} needs {}, which was yanked", dependent.name,
                                                    dependent.version, listing.path),
                             .help = "name another version, as NAME==VERSION"});
    }
    if (listing.has_failure_report) add_failure_report(store, statement, trusted);
  }
  return statement;
}

Fetched fetch_package(const Store& store, const ArtifactRecord& record, const fs::path& save_as,
                      Reporter& reporter) {
  const std::string path = record.channel_path();
  reporter.status(fmt::format("reading {} ({})", path, format_size(record.archive.size)));
  Fetched fetched = store.fetch(path, record.archive.size, save_as);
  if (fetched.sha256 == record.archive.sha256) return fetched;
  throw Error(Diagnostic{.message = store.url(path) + " is not the file that was signed",
                         .notes = {fmt::format("its SHA-256 is {}, and the signature is for {}",
                                               fetched.sha256, record.archive.sha256)}},
              ExitCode::check_failed);
}

}  // namespace rockpack
