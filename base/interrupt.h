// Ctrl-C becomes an exception at the next read or write, so that destructors remove partial output.
#pragma once

namespace rockpack {

// Catches SIGINT, SIGTERM and SIGHUP. A second signal ends the process at once.
void catch_interrupts();

// The signal that arrived, or 0.
int pending_interrupt();

void throw_if_interrupted();

}  // namespace rockpack
