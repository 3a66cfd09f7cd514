#pragma once

#include "core/cli/command.h"

namespace rockpack {

Command build_command();
Command inspect_command();
Command why_command();
Command verify_command();
Command keygen_command();
Command status_command();
Command publish_command();
Command promote_command();
Command yank_command();
Command pull_command();
Command list_command();
Command diff_command();
Command prune_command();
Command repair_command();
Command show_command();
Command lddtree_command();
Command elf_command();
Command init_command();
Command check_command();
Command schema_command();
Command doctor_command();
Command cache_command();
Command matrix_command();
Command plugin_new_command();
Command plugin_test_command();
Command completions_command();
Command man_command();

}  // namespace rockpack
