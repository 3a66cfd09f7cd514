// What HIP gets in the place of code that is not installed. It takes a kernel that it has not been told of to
// be a hipFunction_t and crashes, and it gives up on a bundle that lacks any of its GPUs. But it accepts this
// code object for every GPU, and returns an error from whichever of its functions first has to load it.
#pragma once

#include <elf.h>

typedef struct {
  Elf64_Ehdr header;
  char names[16];
  Elf64_Shdr sections[2];
} NoCode;

extern const NoCode no_code;
