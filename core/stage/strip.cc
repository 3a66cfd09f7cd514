#include "core/stage/strip.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/parallel.h"
#include "base/process.h"
#include "formats/zip/reader.h"

namespace rockpack {

void strip_binaries(PackageGraph& graph, Reporter& reporter) {
  const PassTimer timer(reporter, "strip");
  for (const PackageId package : graph.packages()) {
    parallel_for(graph[package].files.size(), [&](size_t index) {
      StagedFile& file = graph[graph[package].files[index]];
      if (!file.elf || !file.elf->is_dynamic()) return;
      file.content = edit_on_disk(file.content, [&](const fs::path& copy) {
        check_zip_sources(file.content);
        const ProgramResult result = run_program({.arguments = {"strip", "--strip-all", copy}}, reporter);
        if (result.succeeded()) return;
        throw Error(Diagnostic{.message = fmt::format("strip {} on {}", describe_ending(result), file.path),
                               .notes = {result.errors}});
      });
    });
  }
}

}  // namespace rockpack
