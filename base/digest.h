// Hashes, and the text encodings that digests are written in. Every digest here is raw bytes, not hex.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/content.h"

struct evp_md_ctx_st;

namespace rockpack {

class Hasher {
 public:
  enum class Algorithm { sha256, md5 };

  explicit Hasher(Algorithm algorithm = Algorithm::sha256);
  void update(std::string_view bytes);
  // The raw digest.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

// Raw digests.
std::string sha256(std::string_view bytes);
std::string sha256(const Content& content);
std::string md5(const Content& content);

// The content of a file that rockpack has unpacked into a temporary folder. It remembers the SHA-256 of each
// large range that is hashed, so that no range is hashed twice. Pass `digest` if the raw SHA-256 of the whole
// file is known already.
Content temporary_file(const fs::path& path, std::string_view digest = "");
bool is_of_temporary_file(const Source& source);
// The remembered SHA-256, if `content` is one range of a temporary_file() and has been hashed before.
std::optional<std::string> known_sha256(const Content& content);

bool same_bytes(const Content& one, const Content& other);

std::string to_hex(std::string_view bytes);
std::string to_base64(std::string_view bytes);
// URL-safe and unpadded, as in a wheel's RECORD.
std::string to_base64url(std::string_view bytes);
// Takes either alphabet, padded or not.
std::string from_base64(std::string_view text);

}  // namespace rockpack
