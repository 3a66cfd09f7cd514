#include "base/digest.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <algorithm>
#include <map>
#include <mutex>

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

class TemporaryFile : public FileSource {
 public:
  using FileSource::FileSource;

  std::optional<std::string> find(const Content::Piece& piece) const {
    const std::lock_guard lock(mutex_);
    const auto found = digests_.find({piece.offset, piece.size});
    return found == digests_.end() ? std::nullopt : std::optional(found->second);
  }

  void note(const Content::Piece& piece, std::string_view digest) const {
    constexpr uint64_t least_worth_keeping = uint64_t{1} << 15;
    const std::lock_guard lock(mutex_);
    if (piece.size >= least_worth_keeping) digests_[{piece.offset, piece.size}] = digest;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::pair<uint64_t, uint64_t>, std::string> digests_;  // By offset and size.
};

// Null unless the content is a single range of a TemporaryFile.
const TemporaryFile* temporary_file_of(const Content& content) {
  const std::vector<Content::Piece> pieces = content.pieces();
  return pieces.size() == 1 ? dynamic_cast<const TemporaryFile*>(pieces.front().source.get()) : nullptr;
}

}  // namespace

Content temporary_file(const fs::path& path, std::string_view digest) {
  const auto file = std::make_shared<TemporaryFile>(path);
  if (!digest.empty()) file->note({.size = file->size()}, digest);
  return Content::of_source(file);
}

bool is_of_temporary_file(const Source& source) {
  return dynamic_cast<const TemporaryFile*>(&source) != nullptr;
}

std::optional<std::string> known_sha256(const Content& content) {
  const TemporaryFile* file = temporary_file_of(content);
  return file == nullptr ? std::nullopt : file->find(content.pieces().front());
}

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

std::string sha256(const Content& content) {
  if (const std::optional<std::string> known = known_sha256(content)) return *known;
  std::string digest = digest_of(content, Hasher::Algorithm::sha256);
  if (const TemporaryFile* file = temporary_file_of(content)) file->note(content.pieces().front(), digest);
  return digest;
}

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
