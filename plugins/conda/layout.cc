#include "plugins/conda/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/host_paths.h"
#include "formats/version.h"
#include "plugins/builtin_support.h"
#include "plugins/conda/prefix_text.h"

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
      : host_(host), payload_(request.payload), siblings_(request.siblings), python_(python) {}

  Layout build() {
    for (const sdk::Entry& entry : payload_.entries) {
      const std::string path = path_of(entry);
      layout_.files.push_back(sdk::place(entry, path, install_path(path)));
      if (entry.elf) layout_.files.back().new_soname = entry.elf->unique_name;
    }
    note_packaged(layout_.files);
    for (const sdk::Package& sibling : siblings_) note_packaged(sibling.files);
    for (const sdk::Entry& entry : payload_.entries) adapt(entry, layout_.files[entry.index]);
    for (const sdk::Entry& entry : payload_.entries)
      if (entry.keeps_name && entry.elf && !entry.elf->unique_name.empty()) add_old_name(entry);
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
    if (area == Area::bundled)
      return fmt::format("lib/{}.libs/", normalize_project_name(payload_.owner_of_bundled()));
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
    // Other systems' Pythons look in lib64 or dist-packages.
    if (const auto module = python_ && payload_.wheel.empty() && entry.area == Area::prefix
                                ? python_file_at(entry.path)
                                : std::nullopt)
      return site_packages() + "/" + module->path;
    fs::path path = folder_of(entry.area) + entry.path;
    if (entry.elf && !entry.elf->unique_name.empty()) path.replace_filename(entry.elf->unique_name);
    return path;
  }

  void add_old_name(const sdk::Entry& library) {
    const std::string path = folder_of(library.area) + library.path;
    layout_.files.push_back(
        {.archive_path = path, .install_path = path, .link_target = library.elf->unique_name});
  }

  void note_packaged(const std::vector<sdk::File>& files) {
    for (const sdk::File& file : files) {
      fs::path path = file.install_path;
      while (!path.empty() && packaged_.insert(path).second) path = path.parent_path();
    }
  }

  void adapt(const sdk::Entry& entry, sdk::File& file) {
    if (file.archive_path.starts_with("info/") || file.archive_path.starts_with("conda-meta/")) {
      host_.error(
          {.message = fmt::format("{} lies in a folder that conda keeps for itself", file.archive_path),
           .help = "move it, for example under share/, or leave it out with `omit`"});
    }
    if (entry.area == Area::scripts) file.executable = true;
    if (entry.is_symlink()) {
      retarget_symlink(entry, file);
    } else if (entry.area == Area::dist_info) {
      if (entry.path == "METADATA") restate_metadata(entry, file);
    } else if (!entry.elf) {
      insert_placeholder(entry, file);
      if (entry.area == Area::scripts || (entry.area == Area::prefix && entry.path.starts_with("bin/")))
        point_at_python(entry, file);
    }
  }

  const sdk::File* file_of(const sdk::Provider& provider) const {
    if (provider.kind == Kind::payload) return &layout_.files.at(provider.entry);
    const auto sibling =
        std::ranges::find(siblings_, normalize_project_name(provider.package), &sdk::Package::name);
    if (provider.kind != Kind::sibling || sibling == siblings_.end()) return nullptr;
    const auto file = std::ranges::find(sibling->files, std::optional(provider.entry), &sdk::File::entry);
    return file == sibling->files.end() ? nullptr : &*file;
  }

  // A symlink is unchanged unless its target has moved, as a bundled library does.
  void retarget_symlink(const sdk::Entry& entry, sdk::File& file) const {
    const fs::path folder = fs::path(file.install_path).parent_path();
    if (!entry.resolves_to || packaged_.contains((folder / entry.link_target).lexically_normal())) return;
    if (const sdk::File* target = file_of(*entry.resolves_to))
      file.link_target = fs::path(target->install_path).lexically_relative(folder);
  }

  // A wheel's "#!python" asks for the interpreter of the environment. No other Python has the package's
  // modules.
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

  // The config may give the wheel another name or version.
  void restate_metadata(const sdk::Entry& entry, sdk::File& file) const {
    MailHeaders metadata(host_.text(entry.content));
    metadata.edit("Name", [&](const std::string& name) {
      return is_same_project(name, payload_.name) ? name : payload_.name;
    });
    metadata.edit("Version", [&](const std::string&) { return normalize_version(payload_.version); });
    file.content = host_.bytes(metadata.text());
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

  // Takes the place of an entry at that path, as installing the wheel would.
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
  const sdk::Payload& payload_;
  const std::vector<sdk::Package>& siblings_;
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

std::string dist_info_text(const sdk::Host& host, const sdk::Payload& payload, const std::string& name) {
  for (const sdk::Entry& entry : payload.entries)
    if (entry.area == Area::dist_info && entry.path == name) return host.text(entry.content);
  return installed_text(host, payload, name);
}

}  // namespace rockpack::conda
