#include "core/cli/command.h"

namespace rockpack {

const std::vector<ListedCommand>& command_list() {
  static const std::vector<ListedCommand> commands = {
      {"build", "Package", build_command},
      {"inspect", "Package", inspect_command},
      {"why", "Package", why_command},
      {"verify", "Package", verify_command},
      {"run", "Package", run_command},
      {"keygen", "Release", keygen_command},
      {"status", "Release", status_command},
      {"publish", "Release", publish_command},
      {"promote", "Release", promote_command},
      {"yank", "Release", yank_command},
      {"pull", "Release", pull_command},
      {"list", "Release", list_command},
      {"diff", "Release", diff_command},
      {"prune", "Release", prune_command},
      {"reindex", "Release", reindex_command},
      {"matrix", "Release", matrix_command},
      {"repair", "In place of auditwheel and patchelf", repair_command},
      {"show", "In place of auditwheel and patchelf", show_command},
      {"lddtree", "In place of auditwheel and patchelf", lddtree_command},
      {"elf", "In place of auditwheel and patchelf", elf_command},
      {"init", "Set up", init_command},
      {"check", "Set up", check_command},
      {"schema", "Set up", schema_command},
      {"doctor", "Set up", doctor_command},
      {"cache", "Set up", cache_command},
      {"completions", "Set up", completions_command},
      {"man", "Set up", man_command},
      {"plugin new", "Write a format", plugin_new_command},
      {"plugin test", "Write a format", plugin_test_command},
  };
  return commands;
}

}  // namespace rockpack
