#include "no_code.h"

#include <stddef.h>

enum { hsa_abi = 64, code_object_version_4 = 2, amdgpu_machine = 224 };

// Its flags name no GPU, so none can load it. It has a string table because HIP refuses a file without one as
// soon as it is registered.
const NoCode no_code = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                               EV_CURRENT, hsa_abi, code_object_version_4},
                                   .e_type = ET_DYN,
                                   .e_machine = amdgpu_machine,
                                   .e_version = EV_CURRENT,
                                   .e_shoff = offsetof(NoCode, sections),
                                   .e_ehsize = sizeof(Elf64_Ehdr),
                                   .e_phentsize = sizeof(Elf64_Phdr),
                                   .e_shentsize = sizeof(Elf64_Shdr),
                                   .e_shnum = 2,
                                   .e_shstrndx = 1},
                        .names = "\0.strtab",
                        .sections = {[1] = {.sh_name = 1,
                                            .sh_type = SHT_STRTAB,
                                            .sh_offset = offsetof(NoCode, names),
                                            .sh_size = sizeof no_code.names,
                                            .sh_addralign = 1}}};
