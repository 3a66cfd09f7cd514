// The calls for rocm-smi, amd-smi and rocminfo, which only list the GPUs and launch nothing.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "runtime/probe/call.h"

namespace rockpack::probe {

void list_gpus(const std::string& name, const Library& library) {
  const bool is_amd_smi = name == "amd-smi";
  if (is_amd_smi) library.require(api::amdsmi_init, api::AMDSMI_INIT_AMD_GPUS);
  if (!is_amd_smi) library.require(api::rsmi_init, 0);
  if ((is_amd_smi ? library.get(api::amdsmi_get_socket_handles, nullptr)
                  : library.get(api::rsmi_num_monitor_devices)) == 0)
    throw std::runtime_error("it lists no GPU");
}

void run_rocminfo(const std::string& program) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Unfit("this machine has no pipe to spare");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::string path = program;
  const std::array<char*, 2> words = {path.data(), nullptr};
  pid_t child = 0;
  if (posix_spawn(&child, path.c_str(), &actions, nullptr, words.data(), environ) != 0)
    throw std::runtime_error("it does not start");
  close(ends[1]);
  const std::string output = read_whole_file("/proc/self/fd/" + std::to_string(ends[0]));
  int status = 0;
  if (waitpid(child, &status, 0) == child && status == 0 &&
      output.find("amdgcn-amd-amdhsa--gfx") != std::string::npos)
    return;
  std::fputs(output.c_str(), stdout);
  throw std::runtime_error(status == 0 ? "it lists no GPU" : "it did not end well");
}

}  // namespace rockpack::probe
