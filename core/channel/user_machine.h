// The machines that users install on, and which of a channel's files suit them.
#pragma once

#include <set>

#include "core/channel/listing.h"
#include "core/model/gpu.h"
#include "core/model/rules.h"

namespace rockpack {

struct UserMachine {
  std::vector<GpuSpec> gpus;  // A file must suit at least one member of each spec. Empty if no GPU is known.
  Platform platform;
  std::optional<PythonVersion> python;   // None if any will do.
  std::optional<uint64_t> python_micro;  // The 4 of 3.11.4. Only a real interpreter has one.
};

// Why the file cannot run there, as the end of a sentence that begins with its name, or "". A listing that
// has no `needs` yet gets the benefit of the doubt.
std::string why_unsuitable(const Listing& file, const UserMachine& machine, const Rules& rules);
// Whether it was built for the machine's GPUs. A device package suits other machines too, since it can be
// installed by its name.
bool is_for_gpus_of(const Listing& file, const UserMachine& machine, const Rules& rules);
// Files for which this is equal suit the same machines.
std::string suitability_of(const Listing& file);

// Makes up a machine for each combination of GPU, Python and platform that these files, or these markers of
// their requirements, can tell apart. Any other machine resolves as one of these does, so trying them all
// answers a question about every machine.
std::vector<UserMachine> distinct_machines(const std::vector<const Listing*>& files,
                                           const std::set<std::string>& markers, const Rules& rules);

// The quoted strings in a PEP 508 marker, such as the names of extras and the versions of Python.
std::vector<std::string> values_in_marker(const std::string& marker);

}  // namespace rockpack
