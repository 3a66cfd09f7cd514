// Runs a plugin's functions, each in a call of its own.
#include "core/plugin/format.h"

#include <fmt/core.h>
#include <malloc.h>

#include "base/digest.h"
#include "base/text.h"
#include "core/plugin/call.h"

namespace rockpack {

using boundary::from;
using boundary::view;

struct Format::State {
  rockpack_plugin plugin;
  FormatInfo info;
  std::string file;  // Empty for a built-in format.

  template <class Function, class Request>
  void run(Function function, std::string_view job, rockpack_call& call, const Request& request) const {
    if (!function) throw Error(fmt::format("the {} format cannot {}", info.name, job));
    call.subject = fmt::format("the {} format", info.name);
    call.origin = file;
    function(boundary::services(), &call, &request);
    call.throw_if_failed();
  }

  Plan take_package(rockpack_call& call) const {
    if (!call.package) call.misuse("does not describe the package");
    Plan package = std::move(*call.package);
    package.format = info.name;
    package.dependencies = info.dependencies;
    package.files = std::move(call.files);
    // Plugins that were written for the first release say "3.13" for a free-threaded package too. The names
    // of the extension modules show which build is meant.
    std::vector<std::string_view> libraries;
    for (const PackageFile& each : package.files)
      if (each.install_path.ends_with(".so")) libraries.emplace_back(each.install_path);
    package.python = with_free_threading(package.python, libraries);
    return package;
  }
};

namespace {

FormatInfo describe(const rockpack_plugin& plugin, const std::string& origin) {
  const rockpack_format format = boundary::widened(plugin.describe());
  FormatInfo info{.name = from(format.name),
                  .summary = from(format.summary),
                  .suffixes = from(format.suffixes),
                  .dependencies = format.dependencies == ROCKPACK_DEPENDENCIES_PYTHON ? DependencyKind::python
                                  : format.dependencies == ROCKPACK_DEPENDENCIES_CONDA
                                      ? DependencyKind::conda
                                      : DependencyKind::unstated,
                  .can_install = plugin.install != nullptr,
                  .can_index = plugin.index != nullptr,
                  .can_restamp = plugin.restamp != nullptr,
                  .can_remove = format.removes && plugin.index,
                  .indexes_dist = format.indexes_dist && plugin.index};
  if (info.name.empty() ||
      info.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw Error({.message = fmt::format("the plugin {} calls its format '{}'", origin, info.name),
                 .help = "a format's name has lower-case letters, digits, - and _"});
  }
  for (uint64_t i = 0; i < format.options.count; ++i) {
    const rockpack_option_spec option = boundary::widened(format.options.items[i]);
    if (option.type > ROCKPACK_OPTION_LIST) {
      throw Error(
          fmt::format("the plugin {} gives its option '{}' an unknown type", origin, from(option.name)));
    }
    info.options.push_back({.name = from(option.name),
                            .type = static_cast<OptionSpec::Type>(option.type),
                            .help = from(option.help),
                            .choices = from(option.choices)});
  }
  return info;
}

// Returns the content of an installed file, with the digest from unpacking if the file has not changed since.
Content installed_content(const PackageFile& file, const fs::path& prefix, const rockpack_call& call) {
  const fs::path path = prefix / file.install_path;
  for (const std::string& name : {file.install_path, file.archive_path})
    if (const auto found = call.unpacked.find(name);
        found != call.unpacked.end() && found->second.state == state_of_file(path))
      return temporary_file(path, found->second.sha256);
  return temporary_file(path);
}

}  // namespace

Format::Format(const rockpack_plugin* plugin, const std::string& origin) {
  const rockpack_plugin known = boundary::widened(plugin);
  if (known.abi_version > ROCKPACK_ABI_VERSION) {
    throw Error({.message = fmt::format("the plugin {} needs plugin ABI {}, and this rockpack has ABI {}",
                                        origin, known.abi_version, ROCKPACK_ABI_VERSION),
                 .help = "upgrade rockpack, or rebuild the plugin against this rockpack's SDK"});
  }
  if (known.abi_version == 0 || !known.describe || !known.plan || !known.write) {
    throw Error({.message = fmt::format("the plugin {} gives no complete descriptor", origin),
                 .help = "a descriptor needs its size, abi_version, describe, plan and write"});
  }
  state_ =
      std::make_shared<State>(State{known, describe(known, origin), origin.starts_with('/') ? origin : ""});
}

const FormatInfo& Format::info() const { return state_->info; }

bool Format::is_built_in() const { return state_->file.empty(); }

Plan Format::plan(const std::shared_ptr<const Variant>& variant, PackageId package,
                  const std::vector<const Plan*>& siblings, Diagnostics& diagnostics) const {
  rockpack_call call;
  call.variant = variant.get();
  call.planned = package;
  // Leave room for the few files that a format adds. If the vector had to grow, it would briefly need its
  // memory twice.
  call.files.reserve(variant->files(package).size() * 65 / 64);
  call.collects_reports = true;
  const rockpack_plan_request request{
      .size = sizeof(request),
      .payload = &call.arena.keep(boundary::to_c(*variant, package, info().name, call.arena)),
      .siblings = call.arena.list<rockpack_plans>(
          siblings, [&](const Plan* plan) { return boundary::to_c(*plan, call.arena); })};
  state_->run(state_->plugin.plan, "plan", call, request);

  bool refused = false;
  for (const Diagnostic& report : call.reports) {
    const bool is_error = report.severity == Severity::error;
    is_error ? diagnostics.error(report) : diagnostics.warning(report);
    refused |= is_error;
  }
  // A plugin may stop at any point after it reports a user's mistake, so what it has handed over cannot be
  // used as a plan.
  if (refused) return {{.format = info().name, .name = variant->graph()[package].config.name}};
  Plan plan = state_->take_package(call);
  plan.variant = variant;
  plan.package = package;
  boundary::complete_plan(plan, call, siblings, diagnostics);
  return plan;
}

ArchiveInfo Format::write(const Plan& plan, const fs::path& folder, const WriteSettings& settings,
                          const PlaceArchive& place) const {
  // Freeing the plugin's copy of the plan has left gaps in the heap, which are too small for the long lists
  // of a write. Give that memory back first.
  malloc_trim(0);
  rockpack_call call;
  call.settings = &settings;
  call.writes_in_parts = boundary::widened(state_->plugin.describe()).writes_in_parts != 0;
  call.artifact_path = fs::absolute(folder / plan.file);
  const rockpack_write_request request{
      .size = sizeof(request),
      .payload = &call.arena.keep(
          boundary::to_c(*plan.variant, plan.package, info().name, call.arena, !call.writes_in_parts)),
      .plan = &call.arena.keep(boundary::to_c(plan, call.arena)),
      .timestamp = settings.timestamp};
  state_->run(state_->plugin.write, "write", call, request);
  return boundary::commit_artifact(call, call.artifact_path, place);
}

Installation Format::install(const fs::path& archive, const InstallTarget& target) const {
  rockpack_call call;
  call.collects_reports = true;
  call.archive_name = archive;
  const std::string prefix = fs::absolute(target.prefix);
  const rockpack_install_request request{.size = sizeof(request),
                                         .archive = view(call.archive_name),
                                         .content = call.keep(Content::of_file(archive)),
                                         .prefix = view(prefix),
                                         .python_version = view(call.arena.keep(to_string(target.python)))};
  state_->run(state_->plugin.install, "install its packages", call, request);

  Plan described = state_->take_package(call);
  Package& package = described;
  Installation installation{std::move(package)};
  for (const Diagnostic& report : call.reports) {
    if (report.severity == Severity::error) installation.problems.push_back(report.message);
  }
  for (PackageFile& file : installation.files) {
    if (!is_contained_path(file.install_path)) {
      call.misuse(fmt::format("installs '{}', outside the prefix", file.install_path));
    }
    file.content = file.link_target.empty() ? installed_content(file, target.prefix, call) : Content();
  }
  return installation;
}

void Format::index(const std::vector<IndexChange>& changes, const UpdatePage& update) const {
  rockpack_call call;
  call.update_page = &update;
  const auto change_to_c = [](const IndexChange& change) {
    return rockpack_change{.size = sizeof(rockpack_change),
                           .kind = static_cast<uint32_t>(change.kind),
                           .channel_file = view(change.channel_file),
                           .sha256 = view(change.archive.sha256),
                           .file_size = change.archive.size,
                           .index_record = view(change.archive.index_record),
                           .reason = view(change.reason),
                           .time = change.time};
  };
  const rockpack_index_request request{.size = sizeof(request),
                                       .changes = call.arena.list<rockpack_changes>(changes, change_to_c)};
  state_->run(state_->plugin.index, "index a channel", call, request);
}

Restamped Format::restamp(const fs::path& archive, const Restamp& change, const fs::path& dist,
                          const WriteSettings& settings) const {
  fs::create_directories(dist);
  // The new name is not known until the archive is written.
  const TemporaryFolder scratch(dist);
  rockpack_call call;
  call.settings = &settings;
  call.artifact_path = scratch.path() / "archive";
  call.archive_name = archive;
  const rockpack_restamp_request request{.size = sizeof(request),
                                         .archive = view(call.archive_name),
                                         .content = call.keep(Content::of_file(archive)),
                                         .version = view(change.version),
                                         .old_version = view(change.old_version),
                                         .siblings = call.arena.strings(change.siblings),
                                         .version_files = call.arena.strings(change.version_files),
                                         .timestamp = settings.timestamp};
  state_->run(state_->plugin.restamp, "change a package's version", call, request);

  Plan package = state_->take_package(call);
  Diagnostics faults;
  boundary::complete_plan(package, call, {}, faults);
  faults.throw_if_errors(ExitCode::failed);
  return {.version = package.version,
          .requirements = package.requirements,
          .file = package.file,
          .channel_file = package.channel_file,
          .archive = boundary::commit_artifact(call, fs::absolute(dist / package.file))};
}

}  // namespace rockpack
