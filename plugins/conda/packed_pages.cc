#include <fmt/core.h>
#include <zstd.h>

#include <memory>

#include "plugins/conda/pages.h"

namespace rockpack::conda {
namespace {

constexpr size_t largest_page = 1'000'000'000;
constexpr int compression_level = 9;

}  // namespace

std::string pack_page(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), compression_level);
  if (ZSTD_isError(size) != 0)
    throw Error(fmt::format("cannot compress an index: {}", ZSTD_getErrorName(size)));
  packed.resize(size);
  return packed;
}

Error corrupt_page(const std::string& key, std::string_view cause) {
  return Error({.message = fmt::format("the channel's {} is corrupt: {}", key, cause),
                .help = "restore it from a backup; rockpack will not replace a list that it cannot read"});
}

// Streams, because other indexers do not always record the size in the frame.
std::string unpack_page(const std::string& packed, const std::string& key) {
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  std::string text;
  std::string block(ZSTD_DStreamOutSize(), '\0');
  for (size_t pending = 1; pending != 0 || input.pos < input.size;) {
    ZSTD_outBuffer output{block.data(), block.size(), 0};
    pending = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(pending) != 0) throw corrupt_page(key, ZSTD_getErrorName(pending));
    if (pending != 0 && output.pos == 0 && input.pos == input.size)
      throw corrupt_page(key, "it is cut short");
    text.append(block, 0, output.pos);
    if (text.size() > largest_page) throw corrupt_page(key, "it unpacks to more than 1 GB");
  }
  return text;
}

}  // namespace rockpack::conda
