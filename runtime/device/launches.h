#pragma once

// Says that some GPU may have no code for this kernel. Only the launches of such kernels are looked at.
void doubt_kernel(const void* kernel);
