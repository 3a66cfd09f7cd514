#include "base/stream.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/interrupt.h"

namespace rockpack {

std::string read_up_to(const std::filesystem::path& path, uint64_t most, std::error_code& failure) {
  // A blocking open() or read() would be restarted after a signal, so all the waiting is done in poll().
  pollfd input{open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), POLLIN};
  failure.assign(input.fd < 0 ? errno : 0, std::generic_category());
  if (failure) return {};
  std::string bytes;
  std::array<char, 65536> block;
  bool is_waiting = false;
  while (bytes.size() < most && !failure) {
    is_waiting = poll(&input, 1, 100) <= 0;
    if (is_waiting && pending_interrupt() != 0) break;
    if (is_waiting) continue;
    const ssize_t count = read(input.fd, block.data(), std::min<uint64_t>(block.size(), most - bytes.size()));
    if (count == 0) break;
    if (count > 0) bytes.append(block.data(), count);
    if (count < 0 && errno != EAGAIN) failure.assign(errno, std::generic_category());
  }
  close(input.fd);
  if (is_waiting) throw_if_interrupted();
  return bytes;
}

}  // namespace rockpack
