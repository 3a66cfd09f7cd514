// The constants of PKWARE's APPNOTE that the zip reader and writer share.
#pragma once

#include <cstdint>
#include <string_view>

namespace rockpack::zip {

constexpr std::string_view local_signature = "PK\3\4";
constexpr std::string_view central_signature = "PK\1\2";
constexpr std::string_view end_signature = "PK\5\6";
constexpr std::string_view end64_signature = "PK\6\6";
constexpr std::string_view locator_signature = "PK\6\7";

constexpr uint64_t local_size = 30;
constexpr uint64_t central_size = 46;
constexpr uint64_t end_size = 22;
constexpr uint64_t end64_size = 56;
constexpr uint64_t locator_size = 20;

// A field with all bits set says that the true value is in a Zip64 record.
constexpr uint64_t full16 = 0xffff;
constexpr uint64_t full32 = 0xffffffff;
constexpr uint64_t zip64_extra_id = 1;

constexpr uint64_t flag_descriptor = 8;  // The CRC and the sizes follow the data.

constexpr uint64_t method_stored = 0;
constexpr uint64_t method_deflate = 8;
constexpr uint64_t made_on_unix = 3;

}  // namespace rockpack::zip
