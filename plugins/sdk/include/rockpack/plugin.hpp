// The header to include for a package format in C++20. Fill in a Format, and export it once:
//
//   ROCKPACK_EXPORT_FORMAT({.name = "mine", .suffixes = {".mine"}, .plan = plan, .write = write})
//
// values.hpp has the types that the functions take and return, and host.hpp has the services that they can
// call. plugin.h is the reference for both. A function may throw: the exception fails the call with its
// message.
#pragma once

#include <rockpack/host.hpp>

namespace rockpack::sdk {

// See rockpack_format and rockpack_plugin in plugin.h for the full rules.
struct Format {
  std::string name;     // For --format. It has lower-case letters, digits, `-` and `_`.
  std::string summary;  // One line that describes the format to users.
  Strings suffixes;     // The endings of its archives' names, such as ".whl".
  std::vector<OptionSpec> options;
  bool indexes_dist = false;  // Whether `build` runs `index` on the dist too.

  // Required. Chooses each file's paths and the package's metadata, and writes nothing.
  Package (*plan)(const Host&, const PlanRequest&) = nullptr;
  // Required, unless `write_in_parts` is set. Packs the plan's files.
  Artifact (*write)(const Host&, const WriteRequest&) = nullptr;
  // Unpacks an archive into a prefix. Without it, `verify` cannot install the format's packages.
  Package (*install)(const Host&, const InstallRequest&) = nullptr;
  // Updates a channel's pages. Without it, archives are published with no index.
  void (*index)(const Host&, const std::vector<Change>&) = nullptr;
  // Packs an archive again under another version. Without it, `promote --version` refuses the format.
  Restamped (*restamp)(const Host&, const RestampRequest&) = nullptr;

  DependencyKind dependencies = DependencyKind::unstated;  // What its packages' requirements name.
  bool removes = false;  // Whether `index` handles removals, which pruning needs.
  // An alternative to `write` for packages with very many files, which sets `writes_in_parts`. It gets the
  // plan as the C struct, and can convert and pack the files a batch at a time. Converting them all to C++
  // values at once would account for a third of such a build's memory.
  Artifact (*write_in_parts)(const Host&, const rockpack_plan&) = nullptr;
};

namespace detail {

// The C functions of a descriptor. Each converts its request, runs the Format's function and hands over the
// result.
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
      // The request is a temporary, so that it is freed before rockpack makes its copy of the plan.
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

// Defines the plugin's entry point. Use it once, at file scope and outside any namespace. It takes a Format,
// or a braced initializer for one.
#define ROCKPACK_EXPORT_FORMAT(...)                                                 \
  static const rockpack::sdk::Format& rockpack_exported_format() {                  \
    static const rockpack::sdk::Format format = __VA_ARGS__;                        \
    return format;                                                                  \
  }                                                                                 \
  extern "C" const rockpack_plugin* ROCKPACK_PLUGIN_ENTRY(void) {                   \
    return rockpack::sdk::detail::Exported<rockpack_exported_format>::descriptor(); \
  }
