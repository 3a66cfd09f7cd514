// Signing keys, which are ECDSA P-256 or Ed25519. They are stored as PEM files that OpenSSL can read. cosign
// can read the public ones too.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/content.h"

struct evp_pkey_st;

namespace rockpack {

enum class KeyType { ecdsa_p256, ed25519 };

class PublicKey {
 public:
  explicit PublicKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  bool verifies(std::string_view message, std::string_view signature) const;
  // The base64 SHA-256 of its DER form.
  std::string fingerprint() const;
  // The fingerprint as OpenSSH shows it, "SHA256:…". cosign ignores a signature whose `keyid` is anything
  // else.
  std::string key_id() const;
  std::string pem() const;

 private:
  std::shared_ptr<evp_pkey_st> key_;
};

class PrivateKey {
 public:
  static PrivateKey generate(KeyType type);
  // The source is a file or env://VARIABLE; empty for $ROCKPACK_KEY. The passphrase comes from
  // $ROCKPACK_KEY_PASSPHRASE. Throws a usage error that never quotes the key.
  static PrivateKey load(const std::string& pasted_source);

  std::string sign(std::string_view message) const;
  PublicKey public_key() const { return PublicKey(key_); }
  // PKCS #8, encrypted unless `passphrase` is empty.
  std::string pem(const std::string& passphrase) const;

 private:
  explicit PrivateKey(std::shared_ptr<evp_pkey_st> key) : key_(std::move(key)) {}

  std::shared_ptr<evp_pkey_st> key_;
};

// $ROCKPACK_KEY_PASSPHRASE, without the line end that a pasted secret often has.
std::string read_passphrase();

// A file may hold several keys, so that users can trust an old key and its replacement together.
std::vector<PublicKey> parse_public_keys(const std::string& pem, const std::string& source);
std::vector<PublicKey> read_public_keys(const std::vector<std::string>& files);

}  // namespace rockpack
