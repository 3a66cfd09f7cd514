#include "base/digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>

#include "base/error.h"

namespace rockpack {
namespace {

unsigned char* raw(std::string& bytes) { return reinterpret_cast<unsigned char*>(bytes.data()); }
const unsigned char* raw(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

std::string digest_of(const Content& content, Hasher::Algorithm algorithm) {
  Hasher hasher(algorithm);
  content.for_each_block([&](std::string_view block) { hasher.update(block); });
  return hasher.finish();
}

}  // namespace

Hasher::Hasher(Algorithm algorithm) : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Looking an algorithm up costs more than hashing a small file.
  static const EVP_MD* const sha256_method = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const EVP_MD* method = algorithm == Algorithm::sha256 ? sha256_method : EVP_md5();
  if (!context_ || EVP_DigestInit_ex(context_.get(), method, nullptr) != 1)
    throw Error("OpenSSL cannot start a hash");
}

void Hasher::update(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

std::string Hasher::finish() {
  std::string digest(EVP_MD_CTX_get_size(context_.get()), '\0');
  if (EVP_DigestFinal_ex(context_.get(), raw(digest), nullptr) != 1) throw Error("OpenSSL cannot end a hash");
  return digest;
}

std::string sha256(std::string_view bytes) {
  Hasher hasher;
  hasher.update(bytes);
  return hasher.finish();
}

std::string sha256(const Content& content) { return digest_of(content, Hasher::Algorithm::sha256); }

std::string md5(const Content& content) { return digest_of(content, Hasher::Algorithm::md5); }

bool same_bytes(const Content& one, const Content& other) {
  return one.size() == other.size() && sha256(one) == sha256(other);
}

std::string to_hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(raw(bytes), raw(bytes) + bytes.size(), ""));
}

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(raw(text), raw(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string to_base64url(std::string_view bytes) {
  std::string text = to_base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::string from_base64(std::string_view text) {
  std::string padded(text.substr(0, text.find_last_not_of('=') + 1));
  const size_t size = padded.size() * 3 / 4;
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  padded.resize((padded.size() + 3) / 4 * 4, '=');
  std::string bytes(padded.size(), '\0');
  if (EVP_DecodeBlock(raw(bytes), raw(padded), static_cast<int>(padded.size())) < 0)
    throw Error("text that should be base64 is not");
  bytes.resize(size);
  return bytes;
}

}  // namespace rockpack
