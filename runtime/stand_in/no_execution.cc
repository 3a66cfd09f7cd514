// The stand-in executes no kernel, and only counts the launches. The tests build a second copy of the
// library, in which an emulator of one kernel replaces this file.
#include <atomic>

#include "runtime/stand_in/stand_in.h"

namespace rockpack::stand_in {
namespace {

std::atomic<u64> count;

}  // namespace

void execute(const Kernel&, const Launch&) { ++count; }

// The probe uses this to notice a call that launched nothing. That the function exists at all tells it that
// the GPU is the stand-in.
extern "C" [[gnu::visibility("default")]] uint64_t rockpack_stand_in_launches() { return count; }

}  // namespace rockpack::stand_in
