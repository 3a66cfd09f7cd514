// Finding formats, and checking what users ask of them.
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "core/host/format.h"

namespace rockpack {
namespace {

std::string suggest(const std::string& word, const std::vector<std::string>& known, std::string_view what) {
  const std::string nearest = nearest_spelling(word, known);
  if (!nearest.empty()) return fmt::format("did you mean '{}'?", nearest);
  return known.empty() ? fmt::format("it has no {}", what)
                       : fmt::format("the {} are {}", what, join(known, ", "));
}

bool is_integer(const std::string& text) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

void check_values(const OptionSpec& spec, const std::vector<std::string>& values, const std::string& subject,
                  Diagnostics& diagnostics) {
  if (spec.type != OptionSpec::Type::list && values.size() != 1) {
    return diagnostics.error({subject + " takes one value, not a list"});
  }
  for (const std::string& value : values) {
    if (spec.type == OptionSpec::Type::boolean && value != "true" && value != "false") {
      diagnostics.error({fmt::format("{} is true or false, not '{}'", subject, value)});
    } else if (spec.type == OptionSpec::Type::integer && !is_integer(value)) {
      diagnostics.error({fmt::format("{} is a whole number, not '{}'", subject, value)});
    } else if (!spec.choices.empty() && std::ranges::count(spec.choices, value) == 0) {
      diagnostics.error({.message = fmt::format("{} cannot be '{}'", subject, value),
                         .help = suggest(value, spec.choices, "choices")});
    }
  }
}

}  // namespace

void Format::check_options(const FormatOptions& options, Diagnostics& diagnostics) const {
  std::vector<std::string> names;
  for (const OptionSpec& spec : info().options) names.push_back(spec.name);
  for (const auto& [name, values] : options) {
    const auto spec = std::ranges::find(info().options, name, &OptionSpec::name);
    if (spec == info().options.end()) {
      diagnostics.error({.message = fmt::format("the {} format has no option '{}'", info().name, name),
                         .help = suggest(name, names, "options")});
    } else {
      check_values(*spec, values, fmt::format("the {} option '{}'", info().name, name), diagnostics);
    }
  }
}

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
