#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>

namespace rockpack {

// Reads a file, a pipe or a terminal until it ends or has given `most` bytes. An interrupt ends the wait for
// more.
std::string read_up_to(const std::filesystem::path& path, uint64_t most, std::error_code& failure);

}  // namespace rockpack
