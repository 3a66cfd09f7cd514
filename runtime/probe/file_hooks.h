// The probe interposes libc's functions that open files or ask about them.
//
// Landlock refuses to open a hidden file, but still shows that it exists, and a library that looks before it
// opens would then choose it over the package's. With these hooks the file seems absent, as it would be on a
// user's machine. They also work where there is no Landlock, but not in a static program or one that clears
// its environment.
#pragma once

#include <set>

#include "runtime/probe/reach.h"
#include "runtime/probe/report.h"

namespace rockpack::probe {

// Whether this process's enclosure, if it has one, hides the file.
bool is_hidden(const RealPath& path);

void note_opened_files();
// The real paths of the files that were opened since note_opened_files(), other than by the dynamic loader.
std::set<std::string> opened_files();

}  // namespace rockpack::probe
