#pragma once

// Launching it is then an error, and no crash.
void note_withheld_kernel(const void* kernel);
