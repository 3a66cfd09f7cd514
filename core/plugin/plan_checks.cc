// Completes the layout that a plugin has handed over, and checks it before the rest of rockpack relies on it.
#include <fmt/core.h>

#include <utility>

#include "base/path_table.h"
#include "base/text.h"
#include "core/plugin/call.h"
#include "rpath/origin.h"

namespace rockpack::boundary {
namespace {

const PackageFile* find_library(const Plan& plan, uint64_t position) {
  if (!plan.variant || position >= plan.variant->files(plan.package).size()) return nullptr;
  const FileId id = plan.variant->files(plan.package)[position];
  const auto found = std::ranges::find_if(
      plan.files, [&](const PackageFile& file) { return file.staged == id && file.elf; });
  return found == plan.files.end() ? nullptr : &*found;
}

void make_stub(PackageFile& file, const sdk::Provider& library, const Plan& plan, const rockpack_call& call,
               const std::vector<const Plan*>& siblings) {
  const Plan* owner = library.kind == sdk::Provider::Kind::payload ? &plan : nullptr;
  for (const Plan* sibling : siblings)
    if (!owner && is_same_project(sibling->payload().config.name, library.package)) owner = sibling;
  const PackageFile* real = owner ? find_library(*owner, library.entry) : nullptr;
  if (!real) call.misuse(fmt::format("makes {} a stub for a library that no plan has", file.archive_path));
  std::string needed = real->new_soname.empty() ? real->elf->soname : real->new_soname;
  if (needed.empty()) needed = fs::path(real->install_path).filename();
  // A stub that has the library's own name would find itself if it needed only that name, so it needs the
  // library by a path from $ORIGIN.
  const std::string name = fs::path(file.install_path).filename();
  const std::string way = origin_relative(owner->path_beside(plan, *real), file.install_path);
  file.content = make_stub_library(*real->elf, name, name == needed ? way : needed);
  file.elf = std::make_shared<ElfInfo>(read_elf(file.content, file.archive_path));
  file.uses = {{needed, Provider::of(*real->staged)}};
  file.link_target.clear();
}

std::string source_of(const PackageFile& file, const rockpack_call& call) {
  if (!file.staged) return "one is made by " + call.subject;
  const StagedFile& staged = call.variant->graph()[*file.staged];
  return "one is " + (staged.source.empty() ? staged.path : staged.source.string());
}

// Reports each path that escapes, is taken twice, or is both a file and a folder. `field` selects the archive
// paths or the install paths. Returns true if there is no such path.
bool check_paths(const Plan& plan, std::string PackageFile::* field, const rockpack_call& call,
                 Diagnostics& diagnostics) {
  std::vector<Diagnostic> faults;
  PathTable<const PackageFile*> owners(plan.files.size());
  const auto clash = [&](std::string message, const PackageFile& one, const PackageFile& other) {
    faults.push_back({.message = std::move(message),
                      .notes = {source_of(one, call), source_of(other, call)},
                      .help = "rename one, or leave it out with `omit:`"});
  };
  for (const PackageFile& file : plan.files) {
    const std::string& path = file.*field;
    if (!is_contained_path(path)) {
      faults.push_back(
          {fmt::format("{} puts a file of {} at '{}', outside the package", call.subject, plan.name, path)});
    } else if (const auto* owner = owners.add(plain_path(path), &file)) {
      clash(fmt::format("{} has two files for the path {}", plan.name, path), **owner, file);
    }
  }
  std::string checked_folder;
  for (const PackageFile& file : plan.files) {
    std::string folder = plain_path(file.*field);
    folder.resize(folder.rfind('/') + 1);
    if (folder == checked_folder) continue;
    checked_folder = folder;
    for (size_t end = folder.find('/'); end != std::string::npos; end = folder.find('/', end + 1)) {
      const PackageFile** owner = owners.find(std::string_view(folder).substr(0, end));
      if (!owner || !*owner) continue;
      clash(fmt::format("{} has {} both as a file and as a folder", plan.name, folder.substr(0, end)),
            *std::exchange(*owner, nullptr), file);
    }
  }
  for (const Diagnostic& fault : faults) diagnostics.error(fault);
  return faults.empty();
}

}  // namespace

void complete_plan(Plan& plan, const rockpack_call& call, const std::vector<const Plan*>& siblings,
                   Diagnostics& diagnostics) {
  if (plan.name.empty() || plan.version.empty()) call.misuse("gives the package no name or no version");
  for (const std::string& path : {plan.file, plan.channel_file}) {
    if (!is_contained_path(path))
      call.misuse(fmt::format("puts its archive at '{}', outside the dist", path));
  }
  for (const auto& [index, library] : call.stubs) make_stub(plan.files[index], library, plan, call, siblings);
  if (check_paths(plan, &PackageFile::archive_path, call, diagnostics)) {
    check_paths(plan, &PackageFile::install_path, call, diagnostics);
  }
}

}  // namespace rockpack::boundary
