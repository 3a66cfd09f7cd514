#include "core/plugin/marshal.h"

#include <map>

#include "core/plugin/format.h"
#include "core/plugin/unique_name.h"

namespace rockpack::boundary {
namespace {

template <class Enum>
constexpr bool are_numbered(std::initializer_list<Enum> in_order) {
  int number = 0;
  return std::ranges::all_of(in_order, [&](Enum each) { return static_cast<int>(each) == number++; });
}

// The numbers of the boundary's enums are frozen. The core's enums are converted by a cast, so they must keep
// the same order.
static_assert(are_numbered({Area::site_packages, Area::scripts, Area::headers, Area::data, Area::dist_info,
                            Area::prefix, Area::bundled}));
static_assert(are_numbered({ElfKind::shared_library, ElfKind::executable, ElfKind::static_executable,
                            ElfKind::device_code, ElfKind::other}));
static_assert(are_numbered({OptionSpec::Type::text, OptionSpec::Type::boolean, OptionSpec::Type::integer,
                            OptionSpec::Type::list}));
static_assert(are_numbered({Role::application, Role::runtime, Role::devel}));
static_assert(are_numbered({IndexChange::Kind::add, IndexChange::Kind::yank, IndexChange::Kind::remove}));

rockpack_provider_kind to_c(Dependency::Kind kind) {
  if (kind == Dependency::Kind::sibling) return ROCKPACK_PROVIDER_SIBLING;
  return kind == Dependency::Kind::conda_package ? ROCKPACK_PROVIDER_CONDA_PACKAGE
                                                 : ROCKPACK_PROVIDER_PYTHON_DISTRIBUTION;
}

rockpack_provider_kind to_c(Provider::Kind kind) {
  switch (kind) {
    case Provider::Kind::build:
      return ROCKPACK_PROVIDER_PAYLOAD;
    case Provider::Kind::python_distribution:
      return ROCKPACK_PROVIDER_PYTHON_DISTRIBUTION;
    case Provider::Kind::conda_package:
      return ROCKPACK_PROVIDER_CONDA_PACKAGE;
    case Provider::Kind::platform:
      return ROCKPACK_PROVIDER_PLATFORM;
    case Provider::Kind::external:
      break;
  }
  return ROCKPACK_PROVIDER_EXTERNAL;
}

const rockpack_elf* elf_to_c(const ElfInfo& elf, std::string unique_name, Arena& arena) {
  const auto need_to_c = [&](const VersionNeed& need) {
    return rockpack_version_need{.size = sizeof(rockpack_version_need),
                                 .library = view(need.library),
                                 .versions = arena.strings(need.versions)};
  };
  return &arena.keep(
      rockpack_elf{.size = sizeof(rockpack_elf),
                   .kind = static_cast<uint32_t>(elf.kind),
                   .architecture = view(arena.keep(architecture_name(elf))),
                   .soname = view(elf.soname),
                   .needed = arena.strings(elf.needed),
                   .version_needs = arena.list<rockpack_version_needs>(elf.version_needs, need_to_c),
                   .x86_isa_needed = elf.x86_isa_needed,
                   .unique_name = view(arena.keep(std::move(unique_name)))});
}

rockpack_license_files licenses_to_c(const std::vector<LicenseFile>& files, Arena& arena) {
  return arena.list<rockpack_license_files>(files, [](const LicenseFile& file) {
    return rockpack_license_file{
        .size = sizeof(rockpack_license_file), .name = view(file.name), .content = handle_of(file.content)};
  });
}

// Plugins know a file by its package and its position there, and an origin by its place in a list.
class FileMarshal {
 public:
  FileMarshal(const Variant& variant, PackageId package, Arena& arena)
      : variant_(variant), package_(package), arena_(arena) {}

  rockpack_entries entries() {
    return arena_.list<rockpack_entries>(variant_.files(package_), [&](FileId id) { return entry(id); });
  }

  // Call this after entries(). It lists the origins in the order in which the entries named them, and then
  // those of the libraries whose code a device package holds.
  rockpack_origins origins() {
    for (const auto& origin : variant_.graph()[package_].as_device.origins) index_of(origin.get());
    return arena_.list<rockpack_origins>(origins_, [&](const Origin* origin) {
      return rockpack_origin{.size = sizeof(rockpack_origin),
                             .name = view(origin->name),
                             .version = view(origin->version),
                             .purl = view(origin->purl),
                             .license = view(origin->license),
                             .license_files = licenses_to_c(origin->license_files, arena_)};
    });
  }

 private:
  uint64_t index_of(const Origin* origin) {
    if (!origin) return ROCKPACK_NO_INDEX;
    const auto [place, is_new] = origin_indexes_.try_emplace({origin->name, origin->purl}, origins_.size());
    if (is_new) origins_.push_back(origin);
    return place->second;
  }

  const rockpack_provider* provider(const Provider& given) {
    rockpack_provider c{.size = sizeof(rockpack_provider),
                        .kind = to_c(given.kind),
                        .package = view(arena_.keep(given.package)),
                        .path = view(arena_.keep(given.path))};
    if (given.kind == Provider::Kind::build) {
      c.entry = variant_.position(given.file).value();
      if (const PackageId owner = variant_.graph()[given.file].package; owner != package_) {
        c.kind = ROCKPACK_PROVIDER_SIBLING;
        c.package = view(variant_.graph()[owner].config.name);
      }
    }
    return &arena_.keep(c);
  }

  rockpack_entry entry(FileId id) {
    const StagedFile& file = variant_.graph()[id];
    const auto use_to_c = [&](const LibraryUse& use) {
      return rockpack_link{.size = sizeof(rockpack_link),
                           .opened_by_name = use.opened_by_name,
                           .name = view(arena_.keep(use.name)),
                           .provider = provider(use.provider)};
    };
    return {.size = sizeof(rockpack_entry),
            .area = static_cast<uint32_t>(file.area),
            .path = view(file.path),
            .content = handle_of(variant_.content(id)),
            .executable = file.executable,
            .keeps_name = file.keeps_name,
            .is_rocm = file.is_rocm,
            .link_target = view(file.link_target),
            .resolves_to = file.resolves_to ? provider(Provider::of(*file.resolves_to)) : nullptr,
            .elf = file.elf ? elf_to_c(*file.elf, unique_name(variant_, id), arena_) : nullptr,
            .links = arena_.list<rockpack_links>(variant_.uses(id), use_to_c),
            .origin = index_of(file.origin.get())};
  }

  const Variant& variant_;
  PackageId package_;
  Arena& arena_;
  std::vector<const Origin*> origins_;
  std::map<std::pair<std::string_view, std::string_view>, uint64_t> origin_indexes_;
};

rockpack_options options_to_c(const PackageConfig& config, const std::string& format, Arena& arena) {
  const auto options = config.options.find(format);
  if (options == config.options.end()) return {};
  return arena.list<rockpack_options>(options->second, [&](const auto& option) {
    return rockpack_option{
        .size = sizeof(rockpack_option), .name = view(option.first), .values = arena.strings(option.second)};
  });
}

}  // namespace

rockpack_payload to_c(const Variant& variant, PackageId package, const std::string& format, Arena& arena,
                      bool with_files) {
  const Payload& payload = variant.graph()[package];
  const PackageConfig& config = payload.config;
  auto& licenses = arena.keep(std::vector<LicenseFile>());
  for (const fs::path& file : config.license_files)
    licenses.push_back({file.filename(), Content::of_file(file)});
  const auto dependency_to_c = [](const Dependency& dependency) {
    return rockpack_dependency{.size = sizeof(rockpack_dependency),
                               .kind = to_c(dependency.kind),
                               .name = view(dependency.name),
                               .version = view(dependency.version),
                               .build = view(dependency.build),
                               .limits = view(dependency.limits)};
  };
  const auto device_to_c = [&](const auto& device) {
    return rockpack_device_package{.size = sizeof(rockpack_device_package),
                                   .gpu = view(device.first),
                                   .name = view(variant.graph()[device.second].config.name)};
  };
  FileMarshal files(variant, package, arena);
  return {.size = sizeof(rockpack_payload),
          .role = static_cast<uint32_t>(payload.role),
          .name = view(config.name),
          .version = view(config.version),
          .summary = view(config.summary),
          .license = view(config.license),
          .license_files = licenses_to_c(licenses, arena),
          .homepage = view(config.homepage),
          .wheel = view(arena.keep(payload.wheel ? to_file_name(payload.wheel->name) : "")),
          .architecture = view(payload.architecture),
          .gpus = arena.strings(arena.keep(variant.gpu_names(package))),
          .gpu_variant = !variant.gpu_folder().empty(),
          .tree_name = view(payload.tree_name),
          .build_prefixes = arena.strings(payload.build_prefixes),
          .entries = with_files ? files.entries() : rockpack_entries{},
          .origins = with_files ? files.origins() : rockpack_origins{},
          .dependencies = arena.list<rockpack_dependencies>(variant.dependencies(package), dependency_to_c),
          .options = options_to_c(config, format, arena),
          .device_packages = arena.list<rockpack_device_packages>(payload.as_host.devices, device_to_c),
          .host = view(arena.keep(
              has_host(payload.split_role) ? variant.graph()[payload.as_device.host].config.name : ""))};
}

rockpack_plan to_c(const Plan& plan, Arena& arena) {
  const rockpack_package package{.size = sizeof(rockpack_package),
                                 .name = view(plan.name),
                                 .version = view(plan.version),
                                 .platform = view(plan.platform.text),
                                 .glibc = view(plan.glibc),
                                 .python = view(plan.python.text),
                                 .requirements = arena.strings(plan.requirements),
                                 .required_names = arena.strings(plan.required_names),
                                 .site_packages = view(plan.site_packages),
                                 .file = view(plan.file),
                                 .channel_file = view(plan.channel_file),
                                 .pin = view(plan.pin),
                                 .state = view(plan.format_state)};
  const auto file_to_c = [&](const PackageFile& file) {
    return rockpack_file{
        .size = sizeof(rockpack_file),
        .executable = file.executable,
        .entry = file.staged ? plan.variant->position(*file.staged).value() : ROCKPACK_NO_INDEX,
        .archive_path = view(file.archive_path),
        .install_path = view(file.install_path),
        .content = handle_of(file.content),
        .link_target = view(file.link_target),
        .new_soname = view(file.new_soname)};
  };
  return {.size = sizeof(rockpack_plan),
          .package = &arena.keep(package),
          .files = arena.list<rockpack_files>(plan.files, file_to_c)};
}

Plan package_from(const rockpack_package& package) {
  Plan plan;
  plan.name = from(package.name);
  plan.version = from(package.version);
  plan.glibc = from(package.glibc);
  plan.platform = parse_platform(from(package.platform), plan.glibc);
  plan.python = parse_python_abi(from(package.python), plan.platform.kind != Platform::Kind::pure);
  plan.requirements = from(package.requirements);
  plan.required_names = from(package.required_names);
  plan.site_packages = from(package.site_packages);
  plan.file = from(package.file);
  plan.channel_file = package.channel_file.size ? from(package.channel_file) : plan.file;
  plan.pin = from(package.pin);
  plan.format_state = from(package.state);
  return plan;
}

PackageFile file_from(const rockpack_file& file) {
  return {.archive_path = from(file.archive_path),
          .install_path = from(file.install_path),
          .content = content_of(file.content),
          .executable = file.executable != 0,
          .link_target = from(file.link_target),
          .new_soname = from(file.new_soname)};
}

}  // namespace rockpack::boundary
