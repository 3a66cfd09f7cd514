#include "core/sign/bundle.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/error.h"
#include "formats/json.h"

namespace rockpack {
namespace {

constexpr std::string_view payload_type = "application/vnd.in-toto+json";

// DSSE's pre-authentication encoding. The payload's type is signed along with the payload, so that a
// signature cannot be reused for another kind of message.
std::string signed_bytes(std::string_view statement) {
  return fmt::format("DSSEv1 {} {} {} {}", payload_type.size(), payload_type, statement.size(), statement);
}

struct Envelope {
  std::string statement;
  std::string signature;

  bool is_signed_by(const PublicKey& key) const { return key.verifies(signed_bytes(statement), signature); }
};

Envelope parse_envelope(std::string_view bundle, const std::string& origin) {
  try {
    const Json document = Json::parse(bundle);
    const Json& envelope = document.at("dsseEnvelope");
    if (envelope.at("payloadType") != payload_type) throw Error("another payload type");
    const Json& signatures = envelope.at("signatures");
    const std::string key_id = signatures.at(0).value("keyid", "");
    const std::string hint = document.value("/verificationMaterial/publicKey/hint"_json_pointer, key_id);
    if (signatures.size() != 1 || (!key_id.empty() && key_id != hint)) throw Error("not one signature");
    return {from_base64(envelope.at("payload").get<std::string>()),
            from_base64(signatures[0].at("sig").get<std::string>())};
  } catch (const std::exception&) {
    throw Error(origin + " is damaged: it is not a Sigstore bundle with a signed statement and one signature",
                ExitCode::check_failed);
  }
}

// cosign requires exactly one signature, and both its `keyid` and the hint must be the key's OpenSSH
// fingerprint.
std::string write_bundle(const Envelope& content, const PublicKey& key) {
  Json bundle;
  bundle["mediaType"] = "application/vnd.dev.sigstore.bundle.v0.3+json";
  bundle["verificationMaterial"]["publicKey"]["hint"] = key.key_id();
  Json& envelope = bundle["dsseEnvelope"];
  envelope["payload"] = to_base64(content.statement);
  envelope["payloadType"] = payload_type;
  envelope["signatures"][0] = {{"keyid", key.key_id()}, {"sig", to_base64(content.signature)}};
  return to_json_text(bundle);
}

}  // namespace

std::string sign_bundle(std::string_view statement, const PrivateKey& key) {
  return write_bundle({std::string(statement), key.sign(signed_bytes(statement))}, key.public_key());
}

std::string adopt_bundle(std::string_view bundle, std::string_view statement, const PublicKey& key,
                         const std::string& origin) {
  const Envelope envelope{std::string(statement), parse_envelope(bundle, origin).signature};
  if (!envelope.is_signed_by(key))
    throw Error(origin + " does not hold this key's signature of the statement");
  return write_bundle(envelope, key);
}

std::string open_bundle(std::string_view bundle, const std::vector<PublicKey>& trusted,
                        const std::string& origin) {
  const Envelope envelope = parse_envelope(bundle, origin);
  for (const PublicKey& key : trusted) {
    if (envelope.is_signed_by(key)) return envelope.statement;
  }
  throw Error(Diagnostic{.message = origin + " has no valid signature from a trusted key",
                         .notes = {"another key signed it, or it was changed after signing"},
                         .help = "pass the publisher's public key with --trust"},
              ExitCode::check_failed);
}

std::string peek_bundle(std::string_view bundle, const std::string& origin) {
  return parse_envelope(bundle, origin).statement;
}

bool is_signed_by(std::string_view bundle, const PublicKey& key, const std::string& origin) {
  return parse_envelope(bundle, origin).is_signed_by(key);
}

}  // namespace rockpack
