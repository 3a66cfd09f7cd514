#include "core/model/settings.h"

#include "base/values.h"

namespace rockpack {

const std::vector<std::string> runtime_names = {"bundle", "depend", "system"};
const std::vector<std::string> level_names = {"static", "load", "dispatch", "gpu"};

std::string to_string(RuntimeMode mode) { return runtime_names[static_cast<size_t>(mode)]; }
std::string to_string(Level level) { return level_names[static_cast<size_t>(level)]; }

RuntimeMode parse_runtime_mode(const std::string& text) {
  return static_cast<RuntimeMode>(parse_choice(text, runtime_names));
}

Level parse_level(const std::string& text) { return static_cast<Level>(parse_choice(text, level_names)); }

}  // namespace rockpack
