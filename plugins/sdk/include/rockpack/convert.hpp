// Between the structs of plugin.h and the values of values.hpp. Plugins need nothing from here.
#pragma once

#include <rockpack/values.hpp>

namespace rockpack::sdk::detail {

inline rockpack_string view(std::string_view text) { return {text.data(), text.size()}; }

// Keeps what C structs point to.
class Arena {
 public:
  template <class T>
  T& keep(T value) {
    auto kept = std::make_shared<T>(std::move(value));
    kept_.push_back(kept);
    return *kept;
  }

  // The list refers to `texts`.
  rockpack_strings strings(const Strings& texts) {
    auto& views = keep(std::vector<rockpack_string>());
    for (const std::string& text : texts) views.push_back(view(text));
    return {views.data(), views.size()};
  }

  // A list of the structs that `make` gives for `values`.
  template <class List, class Values, class Make>
  List list(const Values& values, Make make) {
    if (values.empty()) return {};
    using Item = decltype(make(*values.begin()));
    auto& items = keep(std::vector<Item>());
    auto& pointers = keep(std::vector<const Item*>());
    items.reserve(values.size());
    for (const auto& value : values) pointers.push_back(&items.emplace_back(make(value)));
    return {pointers.data(), pointers.size()};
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

// Gives the overloads below to `each`, which comes before them.
struct Tag {};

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
  return {Provider::Kind(c.kind), c.entry, from(c.package), from(c.path)};
}
inline Link from(const rockpack_link& c, Tag) {
  return {from(c.name), from(*c.provider), c.opened_by_name != 0};
}
inline VersionNeed from(const rockpack_version_need& c, Tag) { return {from(c.library), from(c.versions)}; }
inline LicenseFile from(const rockpack_license_file& c, Tag) { return {from(c.name), c.content}; }
inline Origin from(const rockpack_origin& c, Tag) {
  return {from(c.name), from(c.version), from(c.purl), from(c.license), each(c.license_files)};
}
inline Dependency from(const rockpack_dependency& c, Tag) {
  return {Provider::Kind(c.kind), from(c.name), from(c.version), from(c.build)};
}
inline std::pair<std::string, Strings> from(const rockpack_option& c, Tag) {
  return {from(c.name), from(c.values)};
}
inline Symbol from(const rockpack_symbol& c, Tag) {
  return {from(c.name), from(c.version), from(c.library), c.weak != 0};
}
inline Member from(const rockpack_member& c, Tag) {
  return {from(c.path), c.content, c.executable != 0, from(c.link_target), c.is_folder != 0, from(c.sha256)};
}
inline Change from(const rockpack_change& c, Tag) {
  return {Change::Kind(c.kind), from(c.channel_file), from(c.sha256),
          c.file_size,          from(c.index_record), from(c.reason)};
}
inline File from(const rockpack_file& c, Tag) {
  return {from(c.archive_path), from(c.install_path), c.content,         c.executable != 0,
          from(c.link_target),  index_from(c.entry),  from(c.new_soname)};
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
    entry.elf = std::make_shared<Elf>(Elf{ElfKind(elf->kind), from(elf->architecture), from(elf->soname),
                                          from(elf->needed), each(elf->version_needs),
                                          uint32_t(elf->x86_isa_needed)});
  }
  return entry;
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
  return payload;
}

inline Package from(const rockpack_plan& plan, Tag = {}) {
  const rockpack_package& c = *plan.package;
  return {from(c.name),           from(c.version),       from(c.platform),
          from(c.glibc),          from(c.python),        from(c.requirements),
          from(c.required_names), from(c.site_packages), from(c.file),
          from(c.channel_file),   from(c.pin),           from(c.state),
          each(plan.files)};
}

inline rockpack_members to_c(const std::vector<Member>& members, Arena& arena) {
  return arena.list<rockpack_members>(members, [](const Member& member) {
    return rockpack_member{sizeof(rockpack_member), member.executable,        view(member.path),
                           member.content,          view(member.link_target), member.is_folder};
  });
}

inline rockpack_diagnostic to_c(const Diagnostic& diagnostic, uint32_t severity, Arena& arena) {
  return {sizeof(rockpack_diagnostic), severity, view(diagnostic.message), arena.strings(diagnostic.notes),
          view(diagnostic.help)};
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
    c.stub_for = &arena.keep(rockpack_provider{sizeof(rockpack_provider), uint32_t(real->kind), real->entry,
                                               view(real->package), view(real->path)});
  }
  return c;
}

}  // namespace rockpack::sdk::detail
