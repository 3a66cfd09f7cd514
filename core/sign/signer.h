// Signs with what --key names. That is either a key that rockpack reads itself, or one that stays in a KMS or
// a hardware token, which rockpack uses through the cosign 3 on PATH.
#pragma once

#include <functional>

#include "base/reporter.h"
#include "core/sign/keys.h"

namespace rockpack {

struct Signer {
  PublicKey public_key;
  // Takes a statement, and returns its signed bundle.
  std::function<std::string(std::string_view)> sign;
};

// `source` is one of cosign's key addresses, or what PrivateKey::load takes.
Signer open_signer(const std::string& source, Reporter& reporter);

}  // namespace rockpack
