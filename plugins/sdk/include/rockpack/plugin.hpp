// A package format in C++20: fill in a Format, and export it once.
//
//   ROCKPACK_EXPORT_FORMAT({.name = "mine", .suffixes = {".mine"}, .plan = plan, .write = write})
#pragma once

#include <rockpack/host.hpp>

namespace rockpack::sdk {

struct Format {
  std::string name;
  std::string summary;
  Strings suffixes;
  std::vector<OptionSpec> options;
  bool indexes_dist = false;

  Package (*plan)(const Host&, const PlanRequest&) = nullptr;
  Artifact (*write)(const Host&, const WriteRequest&) = nullptr;
  // The rest are optional.
  Package (*install)(const Host&, const InstallRequest&) = nullptr;
  void (*index)(const Host&, const std::vector<Change>&) = nullptr;
  Restamped (*restamp)(const Host&, const RestampRequest&) = nullptr;

  DependencyKind dependencies = DependencyKind::unstated;
  bool removes = false;
  // In place of `write`, for `writes_in_parts`. As values, the plan's files would be a third of a build's
  // memory.
  Artifact (*write_in_parts)(const Host&, const rockpack_plan&) = nullptr;
};

namespace detail {

template <const Format& (*get)()>
struct Exported {
  static const rockpack_format* describe() {
    static Arena arena;
    static const rockpack_format format{
        .size = sizeof(rockpack_format),
        .indexes_dist = get().indexes_dist,
        .name = view(get().name),
        .summary = view(get().summary),
        .suffixes = arena.strings(get().suffixes),
        .options = arena.list<rockpack_option_specs>(get().options,
                                                     [](const OptionSpec& option) {
                                                       return rockpack_option_spec{
                                                           .size = sizeof(rockpack_option_spec),
                                                           .type = uint32_t(option.type),
                                                           .name = view(option.name),
                                                           .help = view(option.help),
                                                           .choices = arena.strings(option.choices)};
                                                     }),
        .dependencies = uint32_t(get().dependencies),
        .writes_in_parts = get().write_in_parts != nullptr,
        .removes = get().removes};
    return &format;
  }

  static void plan(const rockpack_host* table, rockpack_call* call, const rockpack_plan_request* c) {
    const Host host(table, call);
    host.guard([&] {
      // The request is gone before the host makes its copy of the plan.
      Package package = get().plan(host, {.payload = from(*c->payload), .siblings = each(c->siblings)});
      host.hand_over(std::move(package));
    });
  }

  static void write(const rockpack_host* table, rockpack_call* call, const rockpack_write_request* c) {
    const Host host(table, call);
    host.guard([&] {
      if (get().write_in_parts) return host.hand_over(get().write_in_parts(host, *c->plan));
      host.hand_over(get().write(
          host, {.payload = from(*c->payload), .plan = from(*c->plan), .timestamp = c->timestamp}));
    });
  }

  static void install(const rockpack_host* table, rockpack_call* call, const rockpack_install_request* c) {
    const Host host(table, call);
    host.guard([&] {
      host.hand_over(get().install(host, {.archive = from(c->archive),
                                          .content = c->content,
                                          .prefix = from(c->prefix),
                                          .python_version = from(c->python_version)}));
    });
  }

  static void index(const rockpack_host* table, rockpack_call* call, const rockpack_index_request* c) {
    const Host host(table, call);
    host.guard([&] { get().index(host, each(c->changes)); });
  }

  static void restamp(const rockpack_host* table, rockpack_call* call, const rockpack_restamp_request* c) {
    const Host host(table, call);
    host.guard([&] {
      const Restamped result = get().restamp(host, {.archive = from(c->archive),
                                                    .content = c->content,
                                                    .version = from(c->version),
                                                    .old_version = from(c->old_version),
                                                    .siblings = from(c->siblings),
                                                    .version_files = from(c->version_files),
                                                    .timestamp = c->timestamp});
      host.hand_over(result.package);
      host.hand_over(result.artifact);
    });
  }

  static const rockpack_plugin* descriptor() {
    static const rockpack_plugin plugin{.size = sizeof(rockpack_plugin),
                                        .abi_version = ROCKPACK_ABI_VERSION,
                                        .describe = describe,
                                        .plan = get().plan ? plan : nullptr,
                                        .write = get().write || get().write_in_parts ? write : nullptr,
                                        .install = get().install ? install : nullptr,
                                        .index = get().index ? index : nullptr,
                                        .restamp = get().restamp ? restamp : nullptr};
    return &plugin;
  }
};

}  // namespace detail
}  // namespace rockpack::sdk

// At file scope, outside any namespace. Takes a Format or its initializer.
#define ROCKPACK_EXPORT_FORMAT(...)                                                 \
  static const rockpack::sdk::Format& rockpack_exported_format() {                  \
    static const rockpack::sdk::Format format = __VA_ARGS__;                        \
    return format;                                                                  \
  }                                                                                 \
  extern "C" const rockpack_plugin* ROCKPACK_PLUGIN_ENTRY(void) {                   \
    return rockpack::sdk::detail::Exported<rockpack_exported_format>::descriptor(); \
  }
