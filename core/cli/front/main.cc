// The program that is installed as bin/rockpack. It runs `rockpack elf` itself, and hands any other command
// to rockpack-main. Scripts run `elf` once for each of thousands of files, and loading that program's
// libraries takes ten times as long as most edits do.
#include <unistd.h>

#include <filesystem>

#include "core/cli/command.h"
#include "core/cli/console.h"
#include "core/cli/dispatch.h"

namespace rockpack {

const std::vector<ListedCommand>& command_list() {
  static const std::vector<ListedCommand> commands = {{.name = "elf", .describe = elf_command}};
  return commands;
}

namespace {

int hand_over(char** argv) {
  std::error_code failure;
  const std::filesystem::path program =
      std::filesystem::read_symlink("/proc/self/exe", failure).parent_path().parent_path() /
      "libexec/rockpack/rockpack-main";
  if (failure) {
    print_diagnostic({.message = "cannot read /proc/self/exe: " + failure.message(), .help = "mount /proc"});
  } else {
    execv(program.c_str(), argv);
    failure.assign(errno, std::generic_category());
    print_diagnostic({.message = "cannot run " + program.string() + ": " + failure.message(),
                      .help = "keep libexec/rockpack beside rockpack's bin folder, as it is installed"});
  }
  return static_cast<int>(ExitCode::failed);
}

}  // namespace
}  // namespace rockpack

int main(int argc, char** argv) {
  const bool is_elf = argc > 1 && std::string_view(argv[1]) == "elf";
  return is_elf ? rockpack::run_command_line({argv + 1, argv + argc}) : rockpack::hand_over(argv);
}
