// Loads plugins, and finds a format by its name or by an archive's suffix. A format's options are not checked
// here, but when the config is read.
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "core/plugin/format.h"

namespace rockpack {

void Formats::add(Format format) {
  const auto same = std::ranges::find_if(
      formats_, [&](const Format& known) { return known.info().name == format.info().name; });
  if (same == formats_.end()) {
    formats_.push_back(std::move(format));
  } else {
    *same = std::move(format);
  }
}

void Formats::load(const fs::path& plugin_file) {
  // An absolute path keeps the loader from searching. The library stays loaded, since its threads and
  // thread-local objects may outlive any call.
  const std::string path = fs::absolute(plugin_file).lexically_normal();
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    throw Error({.message = "cannot load the plugin " + path,
                 .notes = {dlerror()},
                 .help = "name a shared library that rockpack_add_plugin() built"});
  }
  const auto entry = reinterpret_cast<const rockpack_plugin* (*)()>(dlsym(library, "rockpack_plugin_entry"));
  if (!entry) {
    throw Error(
        {.message = path + " is not a rockpack plugin: it has no entry point rockpack_plugin_entry",
         .help = "define that function as <rockpack/plugin.h> declares it, or use ROCKPACK_EXPORT_FORMAT"});
  }
  add(Format(entry(), path));
}

const Format* Formats::find(const std::string& name) const {
  const auto found =
      std::ranges::find(formats_, name, [](const Format& format) { return format.info().name; });
  return found == formats_.end() ? nullptr : &*found;
}

const Format& Formats::named(const std::string& name) const {
  if (const Format* format = find(name)) return *format;
  std::vector<std::string> names;
  for (const Format& format : formats_) names.push_back(format.info().name);
  const std::string nearest = nearest_spelling(name, names);
  throw Error(
      {.message = fmt::format("unknown format '{}'", name),
       .notes = {"the formats are " + join(names, ", ")},
       .help = nearest.empty() ? "load its plugin with --plugin FILE, or under `plugins:` in the config"
                               : fmt::format("did you mean '{}'?", nearest)},
      ExitCode::usage);
}

const Format& Formats::for_archive(const fs::path& archive) const {
  std::vector<std::string> known;
  for (const Format& format : formats_) {
    for (const std::string& suffix : format.info().suffixes) {
      if (archive.string().ends_with(suffix)) return format;
      known.push_back(fmt::format("{} ({})", format.info().name, suffix));
    }
  }
  throw Error({.message = archive.string() + " is not a package of any known format",
               .notes = {"the formats are " + join(known, ", ")},
               .help = "load its plugin with --plugin FILE, or under `plugins:` in the config"},
              ExitCode::usage);
}

}  // namespace rockpack
