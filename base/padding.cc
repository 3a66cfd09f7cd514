#include "base/padding.h"

#include <algorithm>

namespace rockpack {

uint64_t skip_padding(const Content& content, uint64_t offset) {
  constexpr uint64_t step = 4096;
  for (; offset < content.size(); offset += step) {
    const size_t data = content.read(offset, std::min(step, content.size() - offset)).find_first_not_of('\0');
    if (data != std::string::npos) return offset + data;
  }
  return content.size();
}

}  // namespace rockpack
