#include "core/sign/signer.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/secrets.h"
#include "base/text.h"
#include "core/sign/bundle.h"

namespace rockpack {
namespace {

// These name no services and no authorities, so cosign talks only to the KMS or token, and uploads nothing to
// a transparency log.
constexpr std::string_view signing_config =
    R"({"mediaType": "application/vnd.dev.sigstore.signingconfig.v0.2+json"})";
constexpr std::string_view trusted_root =
    R"({"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"})";

bool is_key_address(const std::string& source) {
  const std::string scheme = source.substr(0, source.find("://"));
  return source.starts_with("pkcs11:") ||
         (scheme != source && scheme != "env" && scheme != "file" && percent_encode(scheme) == scheme);
}

// The address as messages show it. The query is left out, since a token's may hold its PIN.
std::string shown(const std::string& address) { return address.substr(0, address.find('?')); }

std::string run_cosign(const std::string& verb, const std::string& address,
                       const std::vector<std::string>& more, Reporter& reporter) {
  Program cosign{.arguments = {"cosign", verb, "--key=" + address},
                 .environment = current_environment(),
                 .timeout = std::chrono::minutes(5),
                 .shown_arguments = 2};
  append(cosign.arguments, more);
  // The AWS keys have been wiped from rockpack's environment. cosign is the only program that gets them back.
  for (const char* variable : aws_key_variables)
    if (const std::string value = take_secret(variable); !value.empty())
      (*cosign.environment)[variable] = trim(value);
  const ProgramResult result = run_program(cosign, reporter);
  if (result.succeeded()) return result.output;
  throw Error(Diagnostic{
      .message = fmt::format("cosign {} {} with the key {}", verb, describe_ending(result), shown(address)),
      .notes = split(replace_all(result.errors, address, shown(address)), "\n"),
      .help = "it needs cosign 3 and the right to use the key: on AWS, kms:DescribeKey, kms:GetPublicKey and "
              "kms:Sign"});
}

Signer cosign_signer(const std::string& address, Reporter& reporter) {
  if (!find_program("cosign")) {
    throw Error(
        Diagnostic{.message = fmt::format("the key {} needs cosign, which is not on PATH", shown(address)),
                   .help = "install cosign 3"},
        ExitCode::usage);
  }
  const PublicKey key =
      parse_public_keys(run_cosign("public-key", address, {}, reporter), shown(address)).front();
  return {key, [address, key, &reporter](std::string_view statement) {
            const TemporaryFolder folder;
            const fs::path bundle = folder.path() / "bundle";
            std::vector<std::string> flags{"--yes", "--bundle=" + bundle.string()};
            for (const auto& [name, text] :
                 {std::pair("statement", statement), std::pair("signing-config", signing_config),
                  std::pair("trusted-root", trusted_root)}) {
              write_file(folder.path() / name, text);
              flags.push_back(fmt::format("--{}={}", name, (folder.path() / name).string()));
            }
            run_cosign("attest-blob", address, flags, reporter);
            return adopt_bundle(read_file(bundle), statement, key, "cosign's bundle");
          }};
}

}  // namespace

Signer open_signer(const std::string& source, Reporter& reporter) {
  if (const std::string address(trim(source)); is_key_address(address))
    return cosign_signer(address, reporter);
  const PrivateKey key = PrivateKey::load(source);
  return {key.public_key(), [key](std::string_view statement) { return sign_bundle(statement, key); }};
}

}  // namespace rockpack
