// A Sigstore bundle that holds an in-toto statement in a DSSE envelope, signed with a plain key. It has no
// certificate and no entry in a transparency log, so cosign checks it offline with --insecure-ignore-tlog.
#pragma once

#include "core/sign/keys.h"

namespace rockpack {

inline constexpr const char* bundle_suffix = ".sigstore.json";

std::string sign_bundle(std::string_view statement, const PrivateKey& key);
// Takes the signature from a bundle that another program made, and returns it in a bundle of rockpack's own
// layout. Throws unless it is this key's signature of `statement`.
std::string adopt_bundle(std::string_view bundle, std::string_view statement, const PublicKey& key,
                         const std::string& origin);

// Returns the bundle's statement. Throws, as a failed check that names `origin`, unless one of the trusted
// keys signed it.
std::string open_bundle(std::string_view bundle, const std::vector<PublicKey>& trusted,
                        const std::string& origin);

// Returns the bundle's statement without checking its signature.
std::string peek_bundle(std::string_view bundle, const std::string& origin);

bool is_signed_by(std::string_view bundle, const PublicKey& key, const std::string& origin);

}  // namespace rockpack
