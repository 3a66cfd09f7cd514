// The page is built from what the resolver gives for each package on each kind of machine, so it offers only
// releases that install. Machines that get the same versions share their install commands.
#include "core/channel/front_page.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/lists.h"
#include "base/text.h"
#include "base/values.h"
#include "core/channel/install_lines.h"
#include "core/rocm/gpus.h"
#include "formats/html.h"

namespace rockpack {
namespace {

constexpr std::string_view style_sheet =
#include "embedded/front_page.css.inc"
    ;

// One set of versions, and the machines on which a package's name resolves to it.
struct Way {
  Solution solution;
  std::vector<const UserMachine*> machines;
};

// The contents of one GPU's section, by package and then by format. Formats are in reverse alphabetical
// order, which puts wheels first. Within a format, the newest way is first.
using Packages = std::map<std::string, std::map<std::string, std::vector<Way>, std::greater<>>>;

std::string product_name(std::string alias) {
  std::ranges::transform(alias, alias.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return replace_all(alias, "-", " ");
}

Html products_of(const std::string& spec, const Rules& rules) {
  std::vector<std::string> products;
  const std::vector<std::string> targets = known_targets(spec, rules);
  for (const std::string& target : targets) {
    for (const GpuRule& rule : rules.gpus) {
      if (rule.name != processor_of(target)) continue;
      for (const std::string& alias : rule.aliases) add_once(products, product_name(alias));
    }
  }
  if (targets != std::vector{spec}) append(products, targets);
  return join(products, ", ");
}

// The section of the page that a solution belongs in: the GPU or family that all of it is for, or "" if any
// machine will do. Returns none if the machine has no GPU though the solution is for one, since it would get
// only a part of what it needs.
std::optional<std::string> section_of(const Solution& solution, const UserMachine& machine,
                                      const Rules& rules) {
  std::vector<const Listing*> bound;
  bool has_split_file = false;
  for (const FileNode* file : solution.files) {
    has_split_file |= file->listing.split_role != SplitRole::plain;
    if (!file->listing.served_gpus().empty()) bound.push_back(&file->listing);
  }
  if (bound.empty()) return "";
  if (machine.gpus.empty()) return std::nullopt;
  const std::string& target = machine.gpus.front().name;
  for (const std::string& spec : has_split_file ? std::vector<std::string>() : bound.front()->served_gpus()) {
    const auto names_it = [&](const Listing* file) {
      return std::ranges::count(file->served_gpus(), spec) != 0;
    };
    const std::vector<std::string> members = known_targets(spec, rules);
    if (std::ranges::all_of(bound, names_it) && (members.empty() || std::ranges::count(members, target) != 0))
      return spec;
  }
  return target;
}

bool has_same_pins(const Solution& one, const Solution& other) {
  return std::ranges::equal(one.files, other.files, [](const FileNode* ours, const FileNode* theirs) {
    return ours->package == theirs->package && ours->release == theirs->release &&
           ours->listing.gpu_folder() == theirs->listing.gpu_folder();
  });
}

// Adds the machine to the way that has the same versions, or starts a new way. The newest solutions arrive
// first, so one is dropped if an earlier way already serves that Python and platform.
void add_way(std::vector<Way>& ways, const Solution& solution, const UserMachine* machine) {
  const auto is_alike = [&](const UserMachine* each) {
    return each->python == machine->python && each->platform == machine->platform;
  };
  for (Way& way : ways) {
    if (has_same_pins(way.solution, solution)) {
      way.machines.push_back(machine);
      for (const std::string& text : solution.other_requirements)
        add_once(way.solution.other_requirements, text);
      // Each Python's file may have a glibc floor of its own, and the line has to allow for the highest.
      for (size_t index = 0; index < solution.files.size(); ++index) {
        const auto floor = [&](const Solution& each) {
          return each.files[index]->listing.full_platform().libc_version;
        };
        if (floor(solution) > floor(way.solution)) way.solution.files[index] = solution.files[index];
      }
      return;
    }
    if (std::ranges::any_of(way.machines, is_alike)) return;
  }
  ways.push_back({solution, {machine}});
}

// "For Python 3.11, 3.12 on x86_64 with glibc 2.28 or later:"
std::string describe(const Way& way) {
  std::map<std::pair<int, std::string>, std::string> pythons;
  std::map<std::string, const Platform*> oldest;
  for (const UserMachine* machine : way.machines) {
    if (const auto& python = machine->python)
      pythons[{python->minor, to_string(*python)}] = to_string(*python);
    const Platform*& known = oldest[machine->platform.architecture];
    if (known == nullptr || machine->platform.libc_version < known->libc_version) known = &machine->platform;
  }
  std::vector<std::string> versions;
  std::vector<std::string> platforms;
  for (const auto& [order, text] : pythons) versions.push_back(text);
  for (const auto& [architecture, platform] : oldest) platforms.push_back(platform->text);
  return fmt::format("For {}{}:", versions.empty() ? "" : "Python " + join(versions, ", ") + " on ",
                     join(platforms, ", or "));
}

Html section(const Packages& packages, const std::string& channel, const Formats& formats) {
  Html body;
  for (const auto& [name, by_format] : packages) {
    body += tag("h3", name);
    std::vector<std::string> needs;
    bool has_debug_files = false;
    for (const auto& [format, ways] : by_format) {
      const Format* known = formats.find(format);
      const DependencyKind kind =
          known && known->info().can_index ? known->info().dependencies : DependencyKind::unstated;
      for (const Way& way : ways) {
        if (ways.size() > 1) body += tag("div", "needs", describe(way));
        for (const auto& [installer, command] : install_lines(way.solution, kind, channel))
          body += tag("div", "line", tag("span", installer) + tag("code", command));
        for (const FileNode* file : way.solution.files) {
          for (const std::string& line : file->listing.machine_needs) add_once(needs, line);
          has_debug_files |= file->listing.has_debug_files;
        }
      }
    }
    if (has_debug_files) {
      const std::string command = "export DEBUGINFOD_URLS=" + shell_word(channel + "/" + debug_folder);
      body += tag("div", "line", tag("span", "gdb") + tag("code", command));
    }
    Html items;
    for (const std::string& line : needs) items += tag("li", line);
    if (!needs.empty()) body += tag("div", "needs", Html("Your machine must supply:") + tag("ul", items));
  }
  return body;
}

std::string render(ChannelGraph& graph, ChannelResolver& resolver, std::string channel,
                   const Formats& formats) {
  const Rules& rules = graph.rules();
  while (channel.ends_with('/')) channel.pop_back();
  // The sections are sorted by the length of the processor's name first, which puts gfx90a before gfx1030.
  // The section for any machine is last.
  std::map<std::pair<size_t, std::string>, Packages> by_gpu;
  for (const std::string& name : graph.names()) {
    const ChannelPackage& package = graph.package(name);
    if (package.files.empty() || has_host(package.files.front().listing.split_role)) continue;
    for (const auto& [machine, solution] : resolver.newest_for_each_machine(package)) {
      const std::optional<std::string> gpu = section_of(solution, *machine, rules);
      if (!gpu) continue;
      const size_t length = gpu->empty() ? SIZE_MAX : std::min(gpu->find_first_of(":-"), gpu->size());
      add_way(by_gpu[{length, *gpu}][name][solution.asked->listing.format], solution, machine);
    }
  }
  Html rows;
  Html sections;
  size_t number = 0;
  for (const auto& [place, packages] : by_gpu) {
    const std::string& gpu = place.second;
    const std::string id = fmt::format("gpu-{}", ++number);
    const Html title = gpu.empty() ? "Any machine" : gpu;
    const Html products = gpu.empty() ? "" : products_of(gpu, rules);
    rows += tag("tr", tag("td", Html::element("a", {{"href", "#" + id}}, title)) + tag("td", products));
    sections +=
        Html::element("section", {{"id", id}},
                      tag("h2", title + " " + tag("small", products)) + section(packages, channel, formats));
  }
  const Html contents =
      by_gpu.empty()
          ? tag("p", "This channel has no packages to offer.")
          : tag("p", Html("Choose your GPU. ") + tag("code", "rocminfo | grep gfx") + " prints its target.") +
                tag("table", tag("tr", tag("th", "Target") + tag("th", "Products")) + rows);
  return html_page(
      "Packages at " + channel, style_sheet,
      tag("h1", "Packages for your GPU") + tag("p", "address", channel) + tag("nav", contents) + sections);
}

}  // namespace

// A bucket does not map `folder/` to `folder/index.html`, so the page is stored under both.
void update_front_page(ChannelGraph& graph, ChannelResolver& resolver, const std::string& public_url,
                       const ChannelContext& channel) {
  const Store& store = channel.store;
  const std::string text =
      render(graph, resolver, public_url.empty() ? store.public_url() : public_url, channel.formats);
  for (const char* key : {"index.html", ""}) {
    bool is_foreign = false;
    store.update({key, "text/html", [&](const std::optional<std::string>& page) {
                    is_foreign = page && !page->empty() && !is_own_page(*page);
                    return is_foreign ? *page : text;
                  }});
    if (is_foreign) return;
  }
}

}  // namespace rockpack
