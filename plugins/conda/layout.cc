#include "plugins/conda/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/absolute_paths.h"
#include "plugins/builtin_support.h"
#include "plugins/conda/prefix_text.h"
#include "plugins/prefix_layout.h"

namespace rockpack::conda {
namespace {

using sdk::Area;
using Kind = sdk::Provider::Kind;

constexpr uint64_t sniffed_bytes = 4096;

std::string python_shebang() { return "#!" + text_placeholder + "/bin/python"; }

class LayoutBuilder {
 public:
  LayoutBuilder(const sdk::Host& host, const sdk::PlanRequest& request,
                const std::optional<PythonTarget>& python)
      : host_(host), request_(request), payload_(request.payload), python_(python) {}

  Layout build() {
    PrefixLayout placed = lay_out_prefix(
        request_, [&](const sdk::Entry& entry) { return path_of(entry); },
        [&](const std::string& path) { return install_path(path); });
    layout_.files = std::move(placed.files);
    packaged_ = std::move(placed.packaged);
    for (const sdk::Entry& entry : payload_.entries) adapt(entry, layout_.files[entry.index]);
    if (!payload_.wheel.empty()) {
      add_commands();
      add_text(folder_of(Area::dist_info) + "INSTALLER", "conda\n");
    }
    return std::move(layout_);
  }

 private:
  bool is_noarch() const { return python_ && !python_->fixed; }
  std::string site_packages() const {
    return is_noarch() ? "site-packages" : python_->version.site_packages();
  }

  std::string install_path(const std::string& archive_path) const {
    return is_noarch() ? noarch_install_path(archive_path, python_->version.site_packages()) : archive_path;
  }

  std::string folder_of(Area area) const {
    const std::string name = normalize_project_name(payload_.name);
    if (area == Area::bundled) return bundled_folder(payload_);
    if (area == Area::site_packages) return site_packages() + "/";
    if (area == Area::dist_info)
      return site_packages() + "/" + dist_info_name(payload_.name, payload_.version) + "/";
    if (area == Area::scripts) return is_noarch() ? "python-scripts/" : "bin/";
    if (area == Area::headers)
      return fmt::format("include/{}{}/", is_noarch() ? "" : "python" + to_string(python_->version) + "/",
                         name);
    return "";
  }

  std::string path_of(const sdk::Entry& entry) const {
    // A prefix may have its modules in lib64 or dist-packages, where conda's Python does not look. They move
    // to site-packages.
    if (const auto module = python_ && payload_.wheel.empty() && entry.area == Area::prefix
                                ? python_file_at(entry.path)
                                : std::nullopt)
      return site_packages() + "/" + module->path;
    return folder_of(entry.area) + entry.path;
  }

  void adapt(const sdk::Entry& entry, sdk::File& file) {
    if (file.archive_path.starts_with("info/") || file.archive_path.starts_with("conda-meta/")) {
      host_.error(
          {.message = fmt::format("{} lies in a folder that conda keeps for itself", file.archive_path),
           .help = "move it, for example under share/, or leave it out with `omit`"});
    }
    if (entry.area == Area::scripts) file.executable = true;
    if (entry.is_symlink()) return;
    if (entry.area == Area::dist_info) {
      if (entry.path == "METADATA") file.content = restated_metadata(host_, payload_, entry.content);
    } else if (!entry.elf) {
      insert_placeholder(entry, file);
      if (entry.area == Area::scripts || (entry.area == Area::prefix && entry.path.starts_with("bin/")))
        point_at_python(entry, file);
    }
  }

  // Makes a script run under the environment's interpreter. A wheel's "#!python" asks for that. A script that
  // names some Python by its path needs it too, since no other Python has the package's modules.
  void point_at_python(const sdk::Entry& entry, sdk::File& file) {
    if (!python_) return;
    const sdk::Content content = file.content ? file.content : entry.content;
    const std::string start = host_.read(content, 0, sniffed_bytes);
    const std::string program = interpreter_of(start);
    if (!start.starts_with("#!python") && !matches_any_glob({"/*/python", "/*/python3*"}, program)) return;
    const uint64_t end = start.find(program) + program.size();
    const uint64_t kept = end + (start.compare(end, 2, "\r\n") == 0 ? 1 : 0);
    file.content =
        host_.join({host_.bytes(python_shebang()), host_.slice(content, kept, host_.size(content) - kept)});
    note_placeholder(file);
  }

  void insert_placeholder(const sdk::Entry& entry, sdk::File& file) {
    if (payload_.build_prefixes.empty()) return;
    file.content = with_placeholder(host_, entry.content, payload_.build_prefixes,
                                    [&](const std::string& path) { return packaged_.contains(path); });
    if (file.content) note_placeholder(file);
  }

  void note_placeholder(const sdk::File& file) {
    layout_.placeholders.push_back({.path = file.archive_path, .placeholder = Placeholder{text_placeholder}});
  }

  // Adds a generated file. It replaces any entry at that path, as it would when the wheel is installed.
  sdk::File& add_text(const std::string& path, const std::string& text) {
    drop(install_path(path));
    return layout_.files.emplace_back(sdk::File{path, install_path(path), host_.bytes(text)});
  }

  void drop(const std::string& install_path) {
    if (packaged_.contains(install_path))
      std::erase_if(layout_.files, [&](const sdk::File& file) { return file.install_path == install_path; });
  }

  void add_commands() {
    for (const EntryPoint& entry : parse_entry_points(dist_info_text(host_, payload_, "entry_points.txt"))) {
      if (!entry.is_command()) continue;
      const std::string source = command_source(entry);
      const std::string path = "bin/" + entry.name;
      if (is_noarch()) {
        drop(path);
        layout_.entry_points.push_back(fmt::format("{} = {}:{}", entry.name, entry.module, entry.attribute));
      } else {
        add_text(path, python_shebang() + "\n" + source).executable = true;
        note_placeholder(layout_.files.back());
      }
    }
  }

  const sdk::Host& host_;
  const sdk::PlanRequest& request_;
  const sdk::Payload& payload_;
  const std::optional<PythonTarget>& python_;
  std::set<std::string> packaged_;  // The install paths of this package and its siblings, and their folders.
  Layout layout_;
};

}  // namespace

Layout lay_out(const sdk::Host& host, const sdk::PlanRequest& request,
               const std::optional<PythonTarget>& python) {
  return LayoutBuilder(host, request, python).build();
}

const sdk::Entry* reaches_into_site_packages(const sdk::Payload& payload) {
  const auto leads_inside = [&](const sdk::Link& used) {
    const sdk::Provider& provider = used.provider;
    return provider.kind == Kind::python_distribution ||
           (provider.kind == Kind::payload && payload.entries.at(provider.entry).area == Area::site_packages);
  };
  const auto found = std::ranges::find_if(payload.entries, [&](const sdk::Entry& entry) {
    return entry.area != Area::site_packages && std::ranges::any_of(entry.links, leads_inside);
  });
  return found == payload.entries.end() ? nullptr : &*found;
}

}  // namespace rockpack::conda
