// Converts between the C structs of plugin.h and the C++ values of values.hpp. This is the wrapper's own
// machinery, and most plugins need nothing from it.
#pragma once

#include <cstddef>
#include <rockpack/values.hpp>

namespace rockpack::sdk::detail {

inline rockpack_string view(std::string_view text) { return {.data = text.data(), .size = text.size()}; }

// Owns the memory that C structs point to.
class Arena {
 public:
  template <class T>
  T& keep(T value) {
    auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  // The list points into `texts`, which must outlive it.
  rockpack_strings strings(const Strings& texts) {
    auto& views = keep(std::vector<rockpack_string>());
    for (const std::string& text : texts) views.push_back(view(text));
    return {.items = views.data(), .count = views.size()};
  }

  // Builds a C list, whose items are the structs that `make` returns for each of `values`.
  template <class List, class Values, class Make>
  List list(const Values& values, Make make) {
    if (values.empty()) return {};
    using Item = decltype(make(*values.begin()));
    auto& items = keep(std::vector<Item>());
    auto& pointers = keep(std::vector<const Item*>());
    items.reserve(values.size());
    for (const auto& value : values) pointers.push_back(&items.emplace_back(make(value)));
    return {.items = pointers.data(), .count = pointers.size()};
  }

 private:
  std::vector<std::shared_ptr<void>> kept_;
};

inline std::string from(rockpack_string text) { return text.size ? std::string(text.data, text.size) : ""; }

inline Strings from(rockpack_strings list) {
  Strings texts;
  for (uint64_t i = 0; i < list.count; ++i) texts.push_back(from(list.items[i]));
  return texts;
}

// Lets `each` find the overloads below it, by argument-dependent lookup.
struct Tag {};

// Converts a C list of structs to a vector of values.
template <class List>
auto each(const List& list) {
  std::vector<decltype(from(**list.items, Tag()))> values;
  values.reserve(list.count);
  for (uint64_t i = 0; i < list.count; ++i) values.push_back(from(*list.items[i], Tag()));
  return values;
}

inline std::optional<size_t> index_from(uint64_t index) {
  return index == ROCKPACK_NO_INDEX ? std::nullopt : std::optional<size_t>(index);
}

inline Provider from(const rockpack_provider& c, Tag = {}) {
  return {.kind = Provider::Kind(c.kind), .entry = c.entry, .package = from(c.package), .path = from(c.path)};
}
inline Link from(const rockpack_link& c, Tag) {
  return {.name = from(c.name), .provider = from(*c.provider), .opened_by_name = c.opened_by_name != 0};
}
inline VersionNeed from(const rockpack_version_need& c, Tag) {
  return {.library = from(c.library), .versions = from(c.versions)};
}
inline LicenseFile from(const rockpack_license_file& c, Tag) {
  return {.name = from(c.name), .content = c.content};
}
inline Origin from(const rockpack_origin& c, Tag) {
  return {.name = from(c.name),
          .version = from(c.version),
          .purl = from(c.purl),
          .license = from(c.license),
          .license_files = each(c.license_files)};
}
inline Dependency from(const rockpack_dependency& c, Tag) {
  return {.kind = Provider::Kind(c.kind),
          .name = from(c.name),
          .version = from(c.version),
          .build = from(c.build),
          .limits = c.size > offsetof(rockpack_dependency, limits) ? from(c.limits) : ""};
}
inline std::pair<std::string, Strings> from(const rockpack_option& c, Tag) {
  return {from(c.name), from(c.values)};
}
inline Symbol from(const rockpack_symbol& c, Tag) {
  return {.name = from(c.name), .version = from(c.version), .library = from(c.library), .weak = c.weak != 0};
}
inline Member from(const rockpack_member& c, Tag) {
  return {.path = from(c.path),
          .content = c.content,
          .executable = c.executable != 0,
          .link_target = from(c.link_target),
          .is_folder = c.is_folder != 0,
          .sha256 = from(c.sha256)};
}
inline Change from(const rockpack_change& c, Tag) {
  return {.kind = Change::Kind(c.kind),
          .channel_file = from(c.channel_file),
          .sha256 = from(c.sha256),
          .size = c.file_size,
          .index_record = from(c.index_record),
          .reason = from(c.reason),
          .time = c.size > offsetof(rockpack_change, time) ? c.time : 0};
}
inline File from(const rockpack_file& c, Tag) {
  return {.archive_path = from(c.archive_path),
          .install_path = from(c.install_path),
          .content = c.content,
          .executable = c.executable != 0,
          .link_target = from(c.link_target),
          .entry = index_from(c.entry),
          .new_soname = from(c.new_soname),
          .stub_for = c.stub_for ? std::make_shared<Provider>(from(*c.stub_for)) : nullptr};
}

inline Entry from(const rockpack_entry& c, Tag) {
  Entry entry{.area = Area(c.area),
              .path = from(c.path),
              .content = c.content,
              .executable = c.executable != 0,
              .keeps_name = c.keeps_name != 0,
              .is_rocm = c.is_rocm != 0,
              .link_target = from(c.link_target),
              .links = each(c.links),
              .origin = index_from(c.origin)};
  if (c.resolves_to) entry.resolves_to = std::make_shared<Provider>(from(*c.resolves_to));
  if (const rockpack_elf* elf = c.elf) {
    const bool has_unique_name = elf->size > offsetof(rockpack_elf, unique_name);
    entry.elf = std::make_shared<Elf>(Elf{.kind = ElfKind(elf->kind),
                                          .architecture = from(elf->architecture),
                                          .soname = from(elf->soname),
                                          .needed = from(elf->needed),
                                          .version_needs = each(elf->version_needs),
                                          .x86_isa_needed = uint32_t(elf->x86_isa_needed),
                                          .unique_name = has_unique_name ? from(elf->unique_name) : ""});
  }
  return entry;
}

inline DevicePackage from(const rockpack_device_package& c, Tag) {
  return {.gpu = from(c.gpu), .name = from(c.name)};
}

inline Payload from(const rockpack_payload& c) {
  Payload payload{.role = Role(c.role),
                  .name = from(c.name),
                  .version = from(c.version),
                  .summary = from(c.summary),
                  .license = from(c.license),
                  .license_files = each(c.license_files),
                  .homepage = from(c.homepage),
                  .wheel = from(c.wheel),
                  .architecture = from(c.architecture),
                  .gpus = from(c.gpus),
                  .gpu_variant = c.gpu_variant != 0,
                  .tree_name = from(c.tree_name),
                  .build_prefixes = from(c.build_prefixes),
                  .entries = each(c.entries),
                  .origins = each(c.origins),
                  .dependencies = each(c.dependencies)};
  for (size_t i = 0; i < payload.entries.size(); ++i) payload.entries[i].index = i;
  for (auto& option : each(c.options)) payload.options.values.insert(std::move(option));
  if (c.size > offsetof(rockpack_payload, host)) {
    payload.device_packages = each(c.device_packages);
    payload.host = from(c.host);
  }
  return payload;
}

inline Package from(const rockpack_plan& plan, Tag = {}) {
  const rockpack_package& c = *plan.package;
  return {.name = from(c.name),
          .version = from(c.version),
          .platform = from(c.platform),
          .glibc = from(c.glibc),
          .python = from(c.python),
          .requirements = from(c.requirements),
          .required_names = from(c.required_names),
          .site_packages = from(c.site_packages),
          .file = from(c.file),
          .channel_file = from(c.channel_file),
          .pin = from(c.pin),
          .state = from(c.state),
          .files = each(plan.files)};
}

// The results of `to_c` point into the value that they were made from, and into the arena.
inline rockpack_members to_c(const std::vector<Member>& members, Arena& arena) {
  return arena.list<rockpack_members>(members, [](const Member& member) {
    return rockpack_member{.size = sizeof(rockpack_member),
                           .executable = member.executable,
                           .path = view(member.path),
                           .content = member.content,
                           .link_target = view(member.link_target),
                           .is_folder = member.is_folder,
                           .sha256 = view(member.sha256)};
  });
}

inline rockpack_diagnostic to_c(const Diagnostic& diagnostic, uint32_t severity, Arena& arena) {
  return {.size = sizeof(rockpack_diagnostic),
          .severity = severity,
          .message = view(diagnostic.message),
          .notes = arena.strings(diagnostic.notes),
          .help = view(diagnostic.help)};
}

inline rockpack_package to_c(const Package& package, Arena& arena) {
  return {.size = sizeof(rockpack_package),
          .name = view(package.name),
          .version = view(package.version),
          .platform = view(package.platform),
          .glibc = view(package.glibc),
          .python = view(package.python),
          .requirements = arena.strings(package.requirements),
          .required_names = arena.strings(package.required_names),
          .site_packages = view(package.site_packages),
          .file = view(package.file),
          .channel_file = view(package.channel_file),
          .pin = view(package.pin),
          .state = view(package.state)};
}

inline rockpack_file to_c(const File& file, Arena& arena) {
  rockpack_file c{.size = sizeof(rockpack_file),
                  .executable = file.executable,
                  .entry = file.entry.value_or(ROCKPACK_NO_INDEX),
                  .archive_path = view(file.archive_path),
                  .install_path = view(file.install_path),
                  .content = file.content,
                  .link_target = view(file.link_target),
                  .new_soname = view(file.new_soname)};
  if (const Provider* real = file.stub_for.get()) {
    c.stub_for = &arena.keep(rockpack_provider{.size = sizeof(rockpack_provider),
                                               .kind = uint32_t(real->kind),
                                               .entry = real->entry,
                                               .package = view(real->package),
                                               .path = view(real->path)});
  }
  return c;
}

}  // namespace rockpack::sdk::detail
