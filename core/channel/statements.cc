#include "core/channel/statements.h"

#include <fmt/core.h>

#include "base/interrupt.h"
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

// A statement that is missing or damaged gives only a warning, since one lost signature must not stop the
// work on a whole channel. An error of the store itself is thrown, or a network fault would make the file
// look as if it needed nothing.
std::optional<Statement> peek_if_readable(const Store& store, const std::string& path, Reporter& reporter) {
  const std::string origin = store.url(path + bundle_suffix);
  const std::optional<std::string> bundle = store.read(path + bundle_suffix);
  try {
    if (!bundle) throw Error(origin + " is missing");
    return parse_statement(peek_bundle(*bundle, origin), origin);
  } catch (const Error& error) {
    throw_if_interrupted();
    reporter.warning({.message = error.what()});
    return std::nullopt;
  }
}

}  // namespace

std::string gpu_list(const std::vector<std::string>& gpus) {
  return gpus.empty() ? "no named GPU" : join(gpus, ", ");
}

Statement peek_statement(const Store& store, const std::string& path) {
  const std::string origin = store.url(path + bundle_suffix);
  return parse_statement(peek_bundle(read_bundle(store, path), origin), origin);
}

std::optional<ArchiveInfo> peek_archive(const Store& store, const std::string& path, Reporter& reporter) {
  const std::optional<Statement> statement = peek_if_readable(store, path, reporter);
  return statement ? std::optional(statement->record.archive) : std::nullopt;
}

Statement read_signed_statement(const Store& store, const Listing& listing,
                                const std::vector<PublicKey>& trusted) {
  const std::string origin = store.url(listing.path + bundle_suffix);
  Statement statement =
      parse_statement(open_bundle(read_bundle(store, listing.path), trusted, origin), origin);
  const Listing signed_for = listing_of(statement);
  if (!listing.ListedFile::operator==(signed_for) || (listing.needs && listing.needs != signed_for.needs))
    refuse_mismatch(store, listing.path, statement.record);
  if (listing.has_failure_report) add_failure_report(store, statement, trusted);
  return statement;
}

void require_same_file(const Store& store, const ChannelFile& needed, const ArtifactRecord& sibling) {
  if (sibling.archive.sha256 != needed.sha256) refuse_mismatch(store, needed.path, sibling);
}

std::vector<Listing> with_needs(std::vector<Listing> listings, const Store& store, Reporter& reporter) {
  std::vector<Listing*> lacking;
  for (Listing& listing : listings)
    if (!listing.needs) lacking.push_back(&listing);
  over_connections(lacking.size(), [&](size_t index) {
    if (const std::optional<Statement> statement = peek_if_readable(store, lacking[index]->path, reporter))
      lacking[index]->needs = listing_of(*statement).needs;
  });
  return listings;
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
