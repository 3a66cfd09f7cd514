#include "core/sign/trust.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/file.h"
#include "core/sign/bundle.h"
#include "core/sign/statement.h"

namespace rockpack {

std::vector<Diagnostic> check_signature(const fs::path& archive,
                                        const std::vector<std::string>& trusted_keys) {
  const std::vector<PublicKey> keys = read_public_keys(trusted_keys);
  const std::string name = archive.filename();
  const std::string bundle = archive.string() + bundle_suffix;
  if (!fs::exists(bundle)) {
    return {
        {.message = fmt::format("{} is not signed: there is no {}", name, bundle),
         .help = "`rockpack publish` writes that file beside the package, in the dist and in the channel"}};
  }
  ArtifactRecord record;
  try {
    record = parse_statement(open_bundle(read_file(bundle), keys, bundle), bundle).record;
  } catch (const Error& error) {
    if (error.code() != ExitCode::check_failed) throw;
    return error.diagnostics();
  }
  const std::string digest = to_hex(sha256(Content::of_file(archive)));
  if (digest != record.archive.sha256) {
    return {{.message = name + " is not the file that was signed",
             .notes = {fmt::format("its SHA-256 is {}, and the signature is for {}", digest,
                                   record.archive.sha256)},
             .help = "fetch it again from its channel"}};
  }
  const std::string signed_name = fs::path(record.channel_file).filename();
  if (signed_name != name) {
    return {{.message = fmt::format("{} was signed as {}", name, signed_name),
             .help = "installers trust a file's name, so keep the one that was signed"}};
  }
  return {};
}

}  // namespace rockpack
