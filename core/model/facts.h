// The facts that can be read from a package's files and requirements: its modules and commands, how it
// reaches a GPU, and what its user's machine must supply. Every command gets them from `describe` in
// core/check, so that all commands agree.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "formats/core_metadata.h"

namespace rockpack {

// How a package reaches a GPU, which decides whether it needs a GPU run before it is published. If several of
// these apply, the one that comes last in this list is recorded.
enum class GpuRoute {
  none,
  opened_name,   // Its code names a GPU library, which it may open at run time.
  dependency,    // A package that it requires has the kernels.
  host_library,  // The kernels are in a library that is left to the user's machine.
  link,          // It holds a GPU library, or links to one.
  device_code,   // It holds kernels, in a library, in its byte arrays or as loose code objects.
};

// The names under which records store the routes, in the order of the enum.
inline const std::vector<std::string> gpu_route_names = {"none",         "opened name", "dependency",
                                                         "host library", "link",        "device code"};

// Something that a package needs and a bare system lacks, so that the user's machine has to supply it.
struct MachineNeed {
  enum class Kind { driver, library, headers };

  Kind kind = Kind::library;
  std::string name;
  std::set<std::string> needed_by;  // The files that need it, by the names that they have in every format.
  std::string supplied_by;          // The usual system package; empty if it is not known.
};

// For example "libGL.so.1, for _core.so (libgl1 on Debian, libglvnd-glx on RHEL)".
std::string to_string(const MachineNeed& need);
// Adds a need to a sorted list. If the list has that need already, their `needed_by` are merged.
void add_need(std::vector<MachineNeed>& needs, const MachineNeed& need);

struct PackageFacts {
  // Maps each extension module's path in the archive to the name that Python imports it by, such as
  // pkg._core. The name is empty for a module that can be loaded only by its path, such as _core.rocm6.so.
  std::map<std::string, std::string> modules;
  // The packages and modules that a user imports first: those at the top, and those just inside a namespace.
  std::vector<std::string> top_modules;
  std::vector<EntryPoint> entry_points;
  std::vector<std::string> commands;
  GpuRoute gpu_route = GpuRoute::none;
  std::vector<std::string> targets;  // The GPUs that all of its device code covers.
  std::vector<MachineNeed> machine_needs;
  // The first few PyTorch symbols that the package uses from outside PyTorch's stable ABI, demangled.
  std::vector<std::string> unstable_symbols;
};

}  // namespace rockpack
