#include "core/host/marshal.h"

#include <map>

namespace rockpack::host {
namespace {

static_assert(int(Area::bundled) == ROCKPACK_AREA_BUNDLED && int(Area::dist_info) == ROCKPACK_AREA_DIST_INFO);
static_assert(int(Provider::Kind::external) == ROCKPACK_PROVIDER_EXTERNAL);
static_assert(int(ElfKind::other) == ROCKPACK_ELF_OTHER && int(Role::devel) == ROCKPACK_ROLE_DEVEL);

const rockpack_provider* provider_to_c(const Provider& provider, Arena& arena) {
  return &arena.keep(rockpack_provider{sizeof(rockpack_provider), uint32_t(provider.kind), provider.entry,
                                       view(provider.package), view(provider.path)});
}

const rockpack_elf* elf_to_c(const ElfInfo& elf, Arena& arena) {
  const auto need_to_c = [&](const VersionNeed& need) {
    return rockpack_version_need{sizeof(rockpack_version_need), view(need.library),
                                 arena.strings(need.versions)};
  };
  return &arena.keep(
      rockpack_elf{.size = sizeof(rockpack_elf),
                   .kind = uint32_t(elf.kind),
                   .architecture = view(arena.keep(architecture_name(elf))),
                   .soname = view(elf.soname),
                   .needed = arena.strings(elf.needed),
                   .version_needs = arena.list<rockpack_version_needs>(elf.version_needs, need_to_c),
                   .x86_isa_needed = elf.x86_isa_needed});
}

rockpack_license_files licenses_to_c(const std::vector<LicenseFile>& files, Arena& arena) {
  return arena.list<rockpack_license_files>(files, [](const LicenseFile& file) {
    return rockpack_license_file{sizeof(rockpack_license_file), view(file.name), handle_of(file.content)};
  });
}

// Numbers origins in the order in which entries first name them.
class Origins {
 public:
  uint64_t index_of(const Origin* origin) {
    if (!origin) return ROCKPACK_NO_INDEX;
    const auto [place, is_new] = indexes_.try_emplace({origin->name, origin->purl}, origins_.size());
    if (is_new) origins_.push_back(origin);
    return place->second;
  }

  rockpack_origins to_c(Arena& arena) const {
    return arena.list<rockpack_origins>(origins_, [&](const Origin* origin) {
      return rockpack_origin{sizeof(rockpack_origin), view(origin->name),
                             view(origin->version),   view(origin->purl),
                             view(origin->license),   licenses_to_c(origin->license_files, arena)};
    });
  }

 private:
  std::vector<const Origin*> origins_;
  std::map<std::pair<std::string_view, std::string_view>, uint64_t> indexes_;
};

rockpack_entry entry_to_c(const Entry& entry, Origins& origins, Arena& arena) {
  const auto link_to_c = [&](const Link& link) {
    return rockpack_link{sizeof(rockpack_link), link.opened_by_name, view(link.name),
                         provider_to_c(link.provider, arena)};
  };
  return {.size = sizeof(rockpack_entry),
          .area = uint32_t(entry.area),
          .path = view(entry.path),
          .content = handle_of(entry.content),
          .executable = entry.executable,
          .keeps_name = entry.keeps_name,
          .is_rocm = entry.is_rocm,
          .link_target = view(entry.link_target),
          .resolves_to = entry.resolves_to ? provider_to_c(*entry.resolves_to, arena) : nullptr,
          .elf = entry.elf ? elf_to_c(*entry.elf, arena) : nullptr,
          .links = arena.list<rockpack_links>(entry.links, link_to_c),
          .origin = origins.index_of(entry.origin.get())};
}

}  // namespace

rockpack_payload to_c(const Payload& payload, Arena& arena) {
  const PackageConfig& package = payload.package;
  auto& licenses = arena.keep(std::vector<LicenseFile>());
  for (const fs::path& file : package.license_files) {
    licenses.push_back({file.filename(), Content::of_file(file)});
  }
  const auto dependency_to_c = [](const Dependency& dependency) {
    return rockpack_dependency{sizeof(rockpack_dependency), uint32_t(dependency.kind), view(dependency.name),
                               view(dependency.version), view(dependency.build)};
  };
  Origins origins;
  return {.size = sizeof(rockpack_payload),
          .role = uint32_t(payload.role),
          .name = view(package.name),
          .version = view(package.version),
          .summary = view(package.summary),
          .license = view(package.license),
          .license_files = licenses_to_c(licenses, arena),
          .homepage = view(package.homepage),
          .wheel = view(arena.keep(payload.wheel ? to_file_name(*payload.wheel) : "")),
          .architecture = view(payload.architecture),
          .gpus = arena.strings(payload.gpus),
          .gpu_variant = payload.gpu_variant,
          .tree_name = view(payload.tree_name),
          .build_prefixes = arena.strings(payload.build_prefixes),
          .entries = arena.list<rockpack_entries>(
              payload.entries, [&](const Entry& entry) { return entry_to_c(entry, origins, arena); }),
          .origins = origins.to_c(arena),
          .dependencies = arena.list<rockpack_dependencies>(payload.dependencies, dependency_to_c)};
}

rockpack_plan to_c(const Plan& plan, Arena& arena) {
  const rockpack_package package{.size = sizeof(rockpack_package),
                                 .name = view(plan.name),
                                 .version = view(plan.version),
                                 .platform = view(plan.platform),
                                 .glibc = view(plan.glibc),
                                 .python = view(plan.python),
                                 .requirements = arena.strings(plan.requirements),
                                 .required_names = arena.strings(plan.required_names),
                                 .site_packages = view(plan.site_packages),
                                 .file = view(plan.file),
                                 .channel_file = view(plan.channel_file),
                                 .pin = view(plan.pin),
                                 .state = view(plan.format_state)};
  const auto file_to_c = [](const PackageFile& file) {
    return rockpack_file{.size = sizeof(rockpack_file),
                         .executable = file.executable,
                         .entry = file.entry.value_or(ROCKPACK_NO_INDEX),
                         .archive_path = view(file.archive_path),
                         .install_path = view(file.install_path),
                         .content = handle_of(file.content),
                         .link_target = view(file.link_target),
                         .new_soname = view(file.new_soname)};
  };
  return {sizeof(rockpack_plan), &arena.keep(package), arena.list<rockpack_files>(plan.files, file_to_c)};
}

Plan package_from(const rockpack_package& package) {
  Plan plan;
  plan.name = from(package.name);
  plan.version = from(package.version);
  plan.platform = from(package.platform);
  plan.glibc = from(package.glibc);
  plan.python = from(package.python);
  plan.requirements = from(package.requirements);
  plan.required_names = from(package.required_names);
  plan.site_packages = from(package.site_packages);
  plan.file = from(package.file);
  plan.channel_file = package.channel_file.size ? from(package.channel_file) : plan.file;
  plan.pin = from(package.pin);
  plan.format_state = from(package.state);
  return plan;
}

}  // namespace rockpack::host
