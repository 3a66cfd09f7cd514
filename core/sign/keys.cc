#include "core/sign/keys.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/lists.h"
#include "base/secrets.h"
#include "base/text.h"

namespace rockpack {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using DigestContext = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

constexpr std::string_view variable_scheme = "env://";

std::shared_ptr<EVP_PKEY> own(EVP_PKEY* key) { return {key, EVP_PKEY_free}; }
const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
Bio reading(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free};
}

template <class Write>
std::string written_by(Write write) {
  const Bio bio(BIO_new(BIO_s_mem()), BIO_free);
  if (!bio || write(bio.get()) != 1) throw Error("OpenSSL cannot encode the key");
  char* data = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &data);
  return {data, static_cast<size_t>(size)};
}

bool mentions(const std::string& pem, std::string_view word) { return pem.find(word) != std::string::npos; }

// Ed25519 hashes the message itself, so OpenSSL must not be given a digest for it.
const EVP_MD* digest_for(EVP_PKEY* key) { return EVP_PKEY_is_a(key, "ED25519") ? nullptr : EVP_sha256(); }

[[noreturn]] void refuse(std::string message, std::string help) {
  throw Error(Diagnostic{.message = std::move(message), .help = std::move(help)}, ExitCode::usage);
}

void check_type(EVP_PKEY* key, const std::string& origin) {
  std::array<char, 64> group{};
  EVP_PKEY_get_group_name(key, group.data(), group.size(), nullptr);
  if (!EVP_PKEY_is_a(key, "ED25519") && std::string_view(group.data()) != "prime256v1")
    refuse(origin + " is neither an ECDSA P-256 nor an Ed25519 key",
           "make one with `rockpack keygen` or, in a KMS, one of the kind P-256");
}

std::string read_key_file(const fs::path& file) {
  try {
    return read_file(file);
  } catch (const Error& error) {
    refuse(error.what(), "`rockpack keygen PREFIX` writes PREFIX.key for --key and PREFIX.pub for --trust");
  }
}

// Lays out the body of a PEM block in lines of 64 characters. An encrypted key in OpenSSL's traditional form
// starts with headers, such as "Proc-Type: 4,ENCRYPTED", which need a line each and then a blank line.
std::string lay_out(const std::string& body) {
  constexpr size_t line_length = 64;
  const std::vector<std::string> words = split(body, " \t\r\n");
  std::string lines;
  size_t next = 0;
  for (; next + 1 < words.size() && words[next].ends_with(':'); next += 2)
    lines += words[next] + " " + words[next + 1] + "\n";
  if (next > 0) lines += "\n";
  std::string base64;
  for (; next < words.size(); ++next) base64 += words[next];
  for (size_t at = 0; at < base64.size(); at += line_length) lines += base64.substr(at, line_length) + "\n";
  return lines;
}

// Finds each PEM block in a text, and lays it out as OpenSSL wants it. A key that was pasted into a CI system
// may have been indented, or had its line ends turned into spaces or into a backslash and an n.
std::vector<std::string> pem_blocks(const std::string& pasted) {
  constexpr std::string_view dashes = "-----";
  constexpr std::string_view begin = "-----BEGIN ";
  const std::string text = replace_all(replace_all(pasted, "\\r", ""), "\\n", "\n");
  std::vector<std::string> blocks;
  for (size_t at = text.find(begin); at != std::string::npos; at = text.find(begin, at)) {
    at += begin.size();
    const size_t label_end = text.find(dashes, at);
    if (label_end == std::string::npos) break;
    const std::string label = text.substr(at, label_end - at);
    at = label_end + dashes.size();
    const std::string body = text.substr(at, text.find(dashes, at) - at);
    blocks.push_back(fmt::format("-----BEGIN {0}-----\n{1}-----END {0}-----\n", label, lay_out(body)));
  }
  return blocks;
}

std::shared_ptr<EVP_PKEY> parse_private_key(const std::string& pem, const std::string& origin) {
  const std::string blocks = join(pem_blocks(pem), "");
  const std::string passphrase = read_passphrase();
  // rockpack 0.1 kept a line end as part of the passphrase, so the untrimmed value is tried as well.
  for (std::string each : {passphrase, take_secret(passphrase_variable)}) {
    // With a passphrase given, even an empty one, OpenSSL never prompts.
    auto key = own(PEM_read_bio_PrivateKey(reading(blocks).get(), nullptr, nullptr, each.data()));
    if (!key) continue;
    check_type(key.get(), origin);
    return key;
  }
  if (mentions(pem, "PUBLIC KEY")) refuse(origin + " is a public key", "--key takes the .key file");
  if (mentions(pem, "SIGSTORE") || mentions(pem, "COSIGN"))
    refuse(origin + " is in cosign's own format", "make a key with `rockpack keygen`; cosign reads its .pub");
  if (mentions(pem, "ENCRYPTED")) {
    refuse(passphrase.empty() ? origin + " needs a passphrase" : "the passphrase does not open " + origin,
           fmt::format("put its passphrase in ${}", passphrase_variable));
  }
  if (mentions(pem, "OPENSSH")) refuse(origin + " is an SSH key", "make one with `rockpack keygen`");
  if (mentions(pem, "PRIVATE KEY")) refuse(origin + " is cut short or damaged", "copy the whole key again");
  refuse(origin + " holds no PEM private key", "make one with `rockpack keygen`");
}

}  // namespace

std::string read_passphrase() {
  const std::string pasted = take_secret(passphrase_variable);
  return pasted.substr(0, pasted.find_last_not_of("\r\n") + 1);
}

bool PublicKey::verifies(std::string_view message, std::string_view signature) const {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return EVP_DigestVerifyInit(context.get(), nullptr, digest_for(key_.get()), nullptr, key_.get()) == 1 &&
         EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(message),
                          message.size()) == 1;
}

std::string PublicKey::key_id() const {
  // The DER ends with the key itself: 32 bytes, or an uncompressed point of 65.
  const std::string der = written_by([&](BIO* bio) { return i2d_PUBKEY_bio(bio, key_.get()); });
  const std::vector<std::string> fields =
      EVP_PKEY_is_a(key_.get(), "ED25519") != 0
          ? std::vector<std::string>{"ssh-ed25519", der.substr(der.size() - 32)}
          : std::vector<std::string>{"ecdsa-sha2-nistp256", "nistp256",
                                     der.substr(der.size() - std::min<size_t>(65, der.size()))};
  // OpenSSH hashes the key's wire form, in which each field follows its length as four big-endian bytes.
  std::string wire;
  for (const std::string& field : fields)
    wire += std::string(3, '\0') + static_cast<char>(field.size()) + field;
  return "SHA256:" + replace_all(to_base64(sha256(wire)), "=", "");
}

std::string PublicKey::fingerprint() const {
  return to_base64(sha256(written_by([&](BIO* bio) { return i2d_PUBKEY_bio(bio, key_.get()); })));
}

std::string PublicKey::pem() const {
  return written_by([&](BIO* bio) { return PEM_write_bio_PUBKEY(bio, key_.get()); });
}

PrivateKey PrivateKey::generate(KeyType type) {
  EVP_PKEY* key = type == KeyType::ed25519 ? EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519")
                                           : EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256");
  if (key == nullptr) throw Error("OpenSSL cannot make a key");
  return PrivateKey(own(key));
}

PrivateKey PrivateKey::load(const std::string& pasted_source) {
  const std::string source(trim(pasted_source));
  if (mentions(source, "-----BEGIN")) {
    refuse("--key was given a key's text, and takes the name of its file",
           fmt::format("put the text in ${} and leave --key out", key_variable));
  }
  if (!source.empty() && !source.starts_with(variable_scheme))
    return PrivateKey(parse_private_key(read_key_file(source), source));

  const std::string variable = source.empty() ? key_variable : source.substr(variable_scheme.size());
  const std::string pem = take_secret(variable);
  if (trim(pem).empty()) {
    refuse(fmt::format("there is no key to sign with: ${} is empty", variable),
           "pass --key FILE, or put the key's text in that variable; `rockpack keygen PREFIX` makes a key");
  }
  return PrivateKey(parse_private_key(pem, "$" + variable));
}

std::string PrivateKey::sign(std::string_view message) const {
  const DigestContext context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key_.get()), '\0');
  size_t size = signature.size();
  if (EVP_DigestSignInit(context.get(), nullptr, digest_for(key_.get()), nullptr, key_.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                     bytes_of(message), message.size()) != 1)
    throw Error("OpenSSL cannot sign with this key");
  signature.resize(size);
  return signature;
}

std::string PrivateKey::pem(const std::string& passphrase) const {
  return written_by([&](BIO* bio) {
    return PEM_write_bio_PKCS8PrivateKey(bio, key_.get(), passphrase.empty() ? nullptr : EVP_aes_256_cbc(),
                                         passphrase.data(), static_cast<int>(passphrase.size()), nullptr,
                                         nullptr);
  });
}

std::vector<PublicKey> parse_public_keys(const std::string& pem, const std::string& source) {
  std::vector<PublicKey> keys;
  if (mentions(pem, "PRIVATE KEY")) refuse(source + " is a private key", "--trust takes the .pub file");
  const std::vector<std::string> blocks = pem_blocks(pem);
  if (blocks.empty()) refuse(source + " holds no PEM public key", "--trust takes the publisher's .pub file");
  for (size_t i = 0; i < blocks.size(); ++i) {
    const std::string origin = blocks.size() == 1 ? source : fmt::format("key {} of {}", i + 1, source);
    const auto key = own(PEM_read_bio_PUBKEY(reading(blocks[i]).get(), nullptr, nullptr, nullptr));
    if (!key) refuse(origin + " holds no PEM public key", "it is of another kind, cut short or damaged");
    check_type(key.get(), origin);
    keys.emplace_back(key);
  }
  return keys;
}

std::vector<PublicKey> read_public_keys(const std::vector<std::string>& files) {
  std::vector<PublicKey> keys;
  for (const std::string& file : files) {
    if (mentions(file, "-----BEGIN"))
      refuse("--trust was given a key's text, and takes the name of its file", "write the key to a file");
    append(keys, parse_public_keys(read_key_file(file), file));
  }
  return keys;
}

}  // namespace rockpack
