#pragma once

// Marks a kernel that some GPU may have no code for. Only the launches of marked kernels are checked.
void doubt_kernel(const void* kernel);
