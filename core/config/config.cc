#include "core/config/config.h"

#include "core/config/tables.h"

namespace rockpack {

// Each in the order of its enum.
const Texts runtime_names = {"bundle", "depend", "system"};
const Texts level_names = {"static", "load", "gpu"};
const Texts compression_names = {"fast", "default", "best"};

std::string to_string(RuntimeMode mode) { return runtime_names[static_cast<size_t>(mode)]; }
std::string to_string(Level level) { return level_names[static_cast<size_t>(level)]; }

RuntimeMode parse_runtime_mode(const std::string& text) {
  return static_cast<RuntimeMode>(parse_choice(text, runtime_names));
}

Level parse_level(const std::string& text) { return static_cast<Level>(parse_choice(text, level_names)); }

Compression parse_compression(const std::string& text) {
  return static_cast<Compression>(parse_choice(text, compression_names));
}

}  // namespace rockpack
