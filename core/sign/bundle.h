// A Sigstore bundle that holds an in-toto statement in a DSSE envelope, signed with a plain key.
#pragma once

#include "core/sign/keys.h"

namespace rockpack {

inline constexpr const char* bundle_suffix = ".sigstore.json";

std::string sign_bundle(std::string_view statement, const PrivateKey& key);
// Our bundle, with the signature of one that another program made. Throws unless that signature holds.
std::string adopt_bundle(std::string_view bundle, std::string_view statement, const PublicKey& key,
                         const std::string& origin);

// The statement. Throws, as a failed check that names `origin`, unless one of the keys signed it.
std::string open_bundle(std::string_view bundle, const std::vector<PublicKey>& trusted,
                        const std::string& origin);

// The statement, whoever signed it.
std::string peek_bundle(std::string_view bundle, const std::string& origin);

bool is_signed_by(std::string_view bundle, const PublicKey& key, const std::string& origin);

}  // namespace rockpack
