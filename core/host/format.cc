// Runs a plugin's functions, each in a call of its own.
#include "core/host/format.h"

#include <fmt/core.h>

#include "base/text.h"
#include "core/host/call.h"

namespace rockpack {

using host::from;
using host::view;

struct Format::State {
  rockpack_plugin plugin;
  FormatInfo info;
  std::string file;  // Empty for a built-in format.

  template <class Function, class Request>
  void run(Function function, std::string_view job, rockpack_call& call, const Request& request) const {
    if (!function) throw Error(fmt::format("the {} format cannot {}", info.name, job));
    call.subject = fmt::format("the {} format", info.name);
    call.origin = file;
    function(host::services(), &call, &request);
    call.throw_if_failed();
  }

  Plan take_package(rockpack_call& call) const {
    if (!call.package) call.misuse("does not describe the package");
    Plan package = std::move(*call.package);
    package.format = info.name;
    package.files = std::move(call.files);
    return package;
  }

  const rockpack_payload* payload_to_c(const Payload& payload, host::Arena& arena) const {
    rockpack_payload& c = arena.keep(host::to_c(payload, arena));
    const auto options = payload.package.options.find(info.name);
    if (options == payload.package.options.end()) return &c;
    c.options = arena.list<rockpack_options>(options->second, [&](const auto& option) {
      return rockpack_option{sizeof(rockpack_option), view(option.first), arena.strings(option.second)};
    });
    return &c;
  }
};

namespace {

FormatInfo describe(const rockpack_plugin& plugin, const std::string& origin) {
  const rockpack_format format = host::widened(plugin.describe());
  FormatInfo info{.name = from(format.name),
                  .summary = from(format.summary),
                  .suffixes = from(format.suffixes),
                  .can_install = plugin.install != nullptr,
                  .can_index = plugin.index != nullptr,
                  .can_restamp = plugin.restamp != nullptr,
                  .indexes_dist = format.indexes_dist && plugin.index};
  if (info.name.empty() ||
      info.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
    throw Error({.message = fmt::format("the plugin {} calls its format '{}'", origin, info.name),
                 .help = "a format's name has lower-case letters, digits, - and _"});
  }
  for (uint64_t i = 0; i < format.options.count; ++i) {
    const rockpack_option_spec option = host::widened(format.options.items[i]);
    if (option.type > ROCKPACK_OPTION_LIST) {
      throw Error(
          fmt::format("the plugin {} gives its option '{}' an unknown type", origin, from(option.name)));
    }
    info.options.push_back(
        {from(option.name), OptionSpec::Type(option.type), from(option.help), from(option.choices)});
  }
  return info;
}

}  // namespace

Format::Format(const rockpack_plugin* plugin, const std::string& origin) {
  const rockpack_plugin known = host::widened(plugin);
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

Plan Format::plan(const Payload& payload, const std::vector<const Plan*>& siblings,
                  Diagnostics& diagnostics) const {
  if (const auto options = payload.package.options.find(info().name);
      options != payload.package.options.end()) {
    Diagnostics mistakes;
    check_options(options->second, mistakes);
    mistakes.throw_if_errors(ExitCode::usage);
  }
  rockpack_call call;
  call.payload = &payload;
  call.collects_reports = true;
  const rockpack_plan_request request{sizeof(request), state_->payload_to_c(payload, call.arena),
                                      call.arena.list<rockpack_plans>(siblings, [&](const Plan* plan) {
                                        return host::to_c(*plan, call.arena);
                                      })};
  state_->run(state_->plugin.plan, "plan", call, request);

  bool refused = false;
  for (const Diagnostic& report : call.reports) {
    const bool is_error = report.severity == Severity::error;
    is_error ? diagnostics.error(report) : diagnostics.warning(report);
    refused |= is_error;
  }
  // After a user's mistake a plugin may stop anywhere, so what it leaves is no plan.
  if (refused) return {{.format = info().name, .name = payload.package.name}};
  Plan plan = state_->take_package(call);
  host::complete_plan(plan, call, siblings, diagnostics);
  return plan;
}

ArchiveInfo Format::write(const Plan& plan, const Payload& payload, const fs::path& dist,
                          const WriteSettings& settings) const {
  rockpack_call call;
  call.settings = &settings;
  call.artifact_path = fs::absolute(dist / plan.file);
  const rockpack_write_request request{sizeof(request), state_->payload_to_c(payload, call.arena),
                                       &call.arena.keep(host::to_c(plan, call.arena)), settings.timestamp};
  state_->run(state_->plugin.write, "write", call, request);
  return host::commit_artifact(call, call.artifact_path);
}

Installation Format::install(const fs::path& archive, const InstallTarget& target) const {
  rockpack_call call;
  call.collects_reports = true;
  call.archive_name = archive;
  const std::string prefix = fs::absolute(target.prefix);
  const rockpack_install_request request{sizeof(request), view(call.archive_name),
                                         call.keep(Content::of_file(archive)), view(prefix),
                                         view(target.python_version)};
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
    file.content = file.link_target.empty() ? Content::of_file(target.prefix / file.install_path) : Content();
  }
  return installation;
}

void Format::index(const std::vector<IndexChange>& changes, const UpdatePage& update) const {
  rockpack_call call;
  call.update_page = &update;
  const auto change_to_c = [](const IndexChange& change) {
    return rockpack_change{sizeof(rockpack_change),   uint32_t(change.kind),
                           view(change.channel_file), view(change.archive.sha256),
                           change.archive.size,       view(change.archive.index_record),
                           view(change.reason)};
  };
  const rockpack_index_request request{sizeof(request),
                                       call.arena.list<rockpack_changes>(changes, change_to_c)};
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
  host::complete_plan(package, call, {}, faults);
  faults.throw_if_errors(ExitCode::failed);
  return {package.version, package.requirements, package.file, package.channel_file,
          host::commit_artifact(call, fs::absolute(dist / package.file))};
}

}  // namespace rockpack
