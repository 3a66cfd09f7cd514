#include "core/stage/architecture.h"

#include <fmt/core.h>

#include <algorithm>

#include "rpath/symbols.h"

namespace rockpack {
namespace {

using Files = std::vector<const StagedFile*>;

std::string describe_architecture(const StagedFile& file) {
  return file.path + " is for " + architecture_name(*file.elf);
}

// Whether it is a 32-bit program, or a library for one, which runs in a process of its own. An extension
// module does not count, since a 64-bit Python could not import it.
bool is_helper(const StagedFile& file, const std::string& architecture) {
  return is_32bit_form_of(*file.elf, architecture) &&
         !(file.elf->is_dynamic() && has_module_entry_point(file.content, file.path));
}

// A cross-compiled wheel often has the build machine's tag. So the files decide the architecture, and the tag
// does only if they are all 32-bit helpers.
std::string choose(const Files& files, const std::string& tagged) {
  if (std::ranges::all_of(files, [&](const StagedFile* file) { return is_helper(*file, tagged); }))
    return tagged;
  const auto wide = std::ranges::find_if(files, [](const StagedFile* file) { return file->elf->is_64bit; });
  return architecture_name(*(wide == files.end() ? files.front() : *wide)->elf);
}

// Refuses a wheel that is tagged for another system or for musl, rather than retag it for glibc because it
// has ELF files. A musl tag is ignored if one of the files needs glibc.
void require_glibc_wheel(const StagedPackage& package, const Platform& tagged, const Files& files) {
  const auto needs_glibc = [](const StagedFile* file) {
    return std::ranges::count(file->elf->needed, "libc.so.6") > 0;
  };
  if (tagged.kind != Platform::Kind::other_system &&
      (tagged.libc != Libc::musl || std::ranges::any_of(files, needs_glibc)))
    return;
  throw Error(Diagnostic{
      .message = fmt::format("the wheel of {} is for {}, and rockpack packages for Linux with glibc only",
                             package.name(), tagged.text)});
}

}  // namespace

std::string architecture_of(const StagedPackage& package, Diagnostics& diagnostics) {
  Files files;
  for (const FileId id : package.files())
    if (package[id].elf && package[id].elf->is_linked()) files.push_back(&package[id]);
  if (files.empty()) return "";
  const Platform tagged = package.payload().wheel ? package.payload().wheel->platform : Platform();
  require_glibc_wheel(package, tagged, files);

  std::string architecture = choose(files, tagged.architecture);
  for (const StagedFile* file : files) {
    if (is_helper(*file, architecture)) {
      if (!file->elf->is_dynamic()) continue;
      diagnostics.warning({.message = fmt::format("{}: {}, and no tag promises a user its 32-bit libraries",
                                                  package.name(), describe_architecture(*file)),
                           .help = "link it statically, or leave it out with `omit:`"});
    } else if (!has_known_architecture(*file->elf)) {
      throw Error(Diagnostic{.message = fmt::format("{}: {}, which has no platform tag", package.name(),
                                                    describe_architecture(*file)),
                             .help = "leave it out with `omit:`"});
    } else if (architecture_name(*file->elf) != architecture) {
      const StagedFile* other = *std::ranges::find(
          files, architecture, [](const StagedFile* each) { return architecture_name(*each->elf); });
      throw Error(Diagnostic{.message = package.name() + " has files for two architectures",
                             .notes = {describe_architecture(*other), describe_architecture(*file)},
                             .help = "leave one out with `omit:`"});
    }
  }
  return architecture;
}

}  // namespace rockpack
