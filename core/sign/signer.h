// What --key names: a key that rockpack reads, or one that stays in a KMS or a token, which cosign uses.
#pragma once

#include <functional>

#include "base/reporter.h"
#include "core/sign/keys.h"

namespace rockpack {

struct Signer {
  PublicKey public_key;
  // From a statement to its bundle.
  std::function<std::string(std::string_view)> sign;
};

// `source` is one of cosign's key addresses, or what PrivateKey::load takes.
Signer open_signer(const std::string& source, Reporter& reporter);

}  // namespace rockpack
