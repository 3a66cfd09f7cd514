#include "core/stage/strip.h"

#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "core/rocm/device_code.h"
#include "core/rocm/gpus.h"
#include "core/rocm/thinning.h"
#include "formats/kpack.h"
#include "formats/spool.h"
#include "formats/zip/reader.h"
#include "rpath/strip.h"

namespace rockpack {
namespace {

// Device code that serves none of its package's GPUs will be dropped, so it is not worth stripping.
bool is_shipped_code(const StagedFile& file, const Payload& payload, const Rules& rules) {
  const std::vector<std::string> targets = amd_targets(payload.gpus);
  return targets.empty() || std::ranges::any_of(file.device_code->bytes_by_target, [&](const auto& code) {
           return is_wanted(code.first, targets, rules);
         });
}

Content stripped_content(StagedFile& file, const Payload& payload, Stripping stripping, const Rules& rules,
                         Spool& spool) {
  if (file.elf && file.elf->is_linked()) {
    Stripped stripped = strip_host_file(file.content, stripping, file.path);
    if (stripped.debug) file.debug_files.push_back(std::move(*stripped.debug));
    return stripped.content;
  }
  if (!file.device_code || !is_shipped_code(file, payload, rules)) return file.content;
  const CodeRewrite stripper = code_stripper(stripping).value();
  const auto strip = [&](const Content& code) {
    return stripper.apply(code, file.path, spool, file.debug_files);
  };
  if (file.device_code->kind == DeviceCode::Kind::code_object) return strip(file.content);
  if (file.device_code->kind == DeviceCode::Kind::kpack_archive)
    return rewrite_kpack(file.content, strip, spool, file.path);
  return file.content;
}

}  // namespace

void strip_binaries(PackageGraph& graph, Stripping stripping, const Rules& rules, Reporter& reporter) {
  if (!stripping.takes_debug_out()) return;
  const PassTimer timer(reporter, "strip");
  Spool spool;
  for (const PackageId package : graph.packages()) {
    std::set<std::string> paths;
    for (const FileId id : graph[package].files) paths.insert(graph[id].path);
    parallel_for(graph[package].files.size(), [&](size_t index) {
      StagedFile& file = graph[graph[package].files[index]];
      // With split DWARF, a debugger looks for the .dwp beside the file that has the skeleton. So a file that
      // ships with its .dwp keeps its debug information.
      if (!stripping.drops_symbols && paths.contains(file.path + ".dwp")) return;
      const Content content = stripped_content(file, graph[package], stripping, rules, spool);
      if (is_same_content(content, file.content)) return;
      // The writer verifies a member of an input wheel only as far as it copies from it. Stripping leaves
      // parts out, so the whole member is checked here.
      check_zip_sources(file.content);
      file.content = content;
      if (file.elf) file.elf = std::make_shared<const ElfInfo>(read_elf(content, file.path));
      if (file.device_code && file.device_code->kind != DeviceCode::Kind::embedded_bundles)
        file.device_code = read_device_code(file.path, content, file.elf.get(), rules);
    });
  }
}

}  // namespace rockpack
