#include "core/rocm/native_facts.h"

#include "base/parallel.h"
#include "core/rocm/thinning.h"

namespace rockpack {

void read_native_facts(Package& package, const Rules& rules) {
  parallel_for(package.files.size(), [&](size_t i) {
    PackageFile& file = package.files[i];
    if (!file.link_target.empty()) return;
    if (is_elf(file.content))
      file.elf = std::make_shared<const ElfInfo>(read_elf(file.content, file.archive_path));
    file.device_code = read_device_code(file.archive_path, file.content, file.elf.get(), rules);
  });

  std::vector<PackageFile*> compressed;
  std::vector<BundledFile> files;
  for (PackageFile& file : package.files) {
    if (!file.device_code || !file.device_code->compressed) continue;
    compressed.push_back(&file);
    files.push_back({file.archive_path, file.content, file.elf.get(), file.device_code.get()});
  }
  std::vector<CheckedFile> checked = check_and_thin(files, {}, rules);
  for (size_t i = 0; i < checked.size(); ++i)
    compressed[i]->device_code = std::make_shared<const DeviceCode>(std::move(checked[i].whole));
}

}  // namespace rockpack
