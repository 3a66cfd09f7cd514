// The stand-in that ships computes nothing, so that it can never pass for a GPU, and is told its target in
// full.
#include "loader.h"
#include "target.h"

namespace nullgpu {

Blit find_twin(const CodeObject&, const Symbol&) { return nullptr; }
void inspect_code(const CodeObject&, std::string_view) {}
const Target* known_target(const std::string&) { return nullptr; }

}  // namespace nullgpu
