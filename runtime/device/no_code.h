// An empty code object, which HIP is given in place of code that is not installed. Simply leaving the code
// out does not work: HIP takes a kernel that was never registered for a hipFunction_t and crashes, and it
// gives up on a whole bundle if that lacks any of the machine's GPUs. It does accept this object for every
// GPU, and then returns an error from whichever function first has to load it.
#pragma once

#include <elf.h>

typedef struct {
  Elf64_Ehdr header;
  char names[16];
  Elf64_Shdr sections[2];
} NoCode;

extern const NoCode no_code;
