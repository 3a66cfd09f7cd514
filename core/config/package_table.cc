// The keys of an item of `packages:`.
#include <fmt/core.h>

#include "base/lists.h"
#include "base/text.h"
#include "core/config/tables.h"
#include "core/rocm/gpus.h"
#include "core/rocm/rules.h"
#include "formats/version.h"
#include "formats/wheel_file.h"

namespace rockpack {
namespace {

using P = PackageConfig;

Shape option_shape(const OptionSpec& option) {
  if (option.type == OptionSpec::Type::boolean) return {.kind = Shape::Kind::boolean};
  if (option.type == OptionSpec::Type::integer) return {.kind = Shape::Kind::integer};
  const Shape value{.choices = option.choices};
  return option.type == OptionSpec::Type::list ? list_shape(value) : value;
}

// Returns the one spelling of a value that plugins get, so that they need not know every way to write a
// boolean or a number.
std::string standard_spelling(const OptionSpec& option, const std::string& given) {
  if (option.type == OptionSpec::Type::boolean) return parse_boolean(given) ? "true" : "false";
  if (option.type == OptionSpec::Type::integer) return std::to_string(parse_integer(given));
  return option.choices.empty() ? given : option.choices[parse_choice(given, option.choices)];
}

Field<FormatOptions> option_field(const OptionSpec& option) {
  return {keyed(option_shape(option), option.name, option.help),
          [option](const YamlNode& node, FormatOptions& options, Reader& reader) {
            Texts& values = options[option.name];
            values.clear();
            const bool is_list = option.type == OptionSpec::Type::list;
            for (const YamlNode& item : is_list ? items_of(node) : std::span(&node, 1))
              reader.read_text(item, [&](const std::string& given) {
                values.push_back(standard_spelling(option, given));
              });
          }};
}

Type<std::map<std::string, FormatOptions>> options_type(const std::vector<FormatInfo>& formats) {
  using ByFormat = std::map<std::string, FormatOptions>;
  std::vector<Field<ByFormat>> fields;
  for (const FormatInfo& format : formats) {
    std::vector<Field<FormatOptions>> options;
    for (const OptionSpec& option : format.options) options.push_back(option_field(option));
    const Type<FormatOptions> type = record(options);
    fields.push_back({keyed(type.shape, format.name, format.summary),
                      [type, name = format.name](const YamlNode& node, ByFormat& all, Reader& reader) {
                        type.read(node, all[name], reader);
                      }});
  }
  return record(fields);
}

std::string parse_destination(const std::string& given) {
  if (is_contained_path(given)) return given;
  throw Error(Diagnostic{.message = fmt::format("'{}' is not inside the install prefix", given),
                         .help = "write a relative path without `..`, or `.` for the prefix itself"});
}

void read_files(const YamlNode& node, std::vector<FileMapping>& files, Reader& reader) {
  for (const YamlNode& group : items_of(node)) {
    if (group.kind == YamlNode::Kind::scalar) {
      return reader.complain(group,
                             {.message = "`files` needs a destination for each source",
                              .help = fmt::format("for a whole prefix, write files: {{{}: .}}", group.text)});
    }
    if (!reader.expect(group, YamlNode::Kind::mapping)) continue;
    for (size_t i = 0; i < group.keys.size(); ++i) {
      FileMapping& mapping = files.emplace_back();
      path().read(group.keys[i], mapping.source, reader);
      scalar<std::string>(parse_destination).read(group.items[i], mapping.destination, reader);
    }
  }
}

std::string parse_package_name(const std::string& given) {
  const std::string lower = to_lower(given);
  const bool plain = lower.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
  if (plain && !given.empty() && std::isalnum(given.front()) != 0 && std::isalnum(given.back()) != 0)
    return given;
  throw Error(Diagnostic{.message = fmt::format("'{}' cannot be a package's name", given),
                         .help = "use ASCII letters and digits, with `.`, `_` or `-` between them"});
}

std::string parse_pin(const std::string& given) {
  std::vector<Specifier> limits;
  if (succeeds([&] { limits = parse_specifiers(given); }) && !limits.empty()) return to_string(limits);
  throw Error(Diagnostic{.message = fmt::format("'{}' is no limit on a version", given),
                         .help = R"(write it as pip does, in quotes: ">=2.14,<2.15" or "==2.14.*")"});
}

void read_pins(const YamlNode& node, std::map<std::string, std::string>& pins, Reader& reader) {
  std::map<std::string, std::string> given;
  map_of(scalar<std::string>(parse_pin)).read(node, given, reader);
  for (const auto& [name, limits] : given) pins[normalize_project_name(name)] = limits;
}

void check_package(const YamlNode& node, P& package, Reader& reader) {
  const bool from_wheel = node.find("wheel");
  if (from_wheel ? node.find("components") != nullptr : !node.find("files") && !node.find("components")) {
    reader.complain(node,
                    {.message = from_wheel ? "a package cannot have both `wheel` and `components`"
                                           : "this package has nothing in it",
                     .help = "give it `wheel` or `components`, with or without `files`, or `files` alone"});
  } else if (from_wheel && (node.find("name") || node.find("version"))) {
    reader.complain(*node.find(node.find("name") ? "name" : "version"),
                    {.message = "a wheel keeps its own name and version",
                     .help = "remove this key, and set it where the wheel is built"});
  } else if (from_wheel) {
    package.version.clear();
  } else if (!node.find("name")) {
    reader.complain(node, {.message = "this package has no name", .help = "add `name`"});
  } else if (!node.find("version") && !reader.root().find("version")) {
    reader.complain(node, {.message = fmt::format("package {} has no version", package.name),
                           .help = "add `version`, here or at the top level"});
  }
}

}  // namespace

void read_gpus(const YamlNode& node, Texts& gpus, const Rules& rules, Reader& reader) {
  const size_t earlier = reader.complaint_count();
  for (const YamlNode& item : items_of(node)) {
    reader.read_text(item, [&](const std::string& list) {
      if (trim(list).empty()) throw Error("this value is empty");
      gpus.push_back(list);
      // Each name is checked alone, so that the error points at it. A name after `-` removes a member from a
      // family, and so can only be checked with the whole list, below.
      for (const std::string& name : split(list, ",;"))
        if (!trim(name).starts_with('-')) reader.attempt(item, [&] { parse_gpu_specs({name}, rules); });
    });
  }
  if (reader.complaint_count() == earlier) reader.attempt(node, [&] { parse_gpu_specs(gpus, rules); });
}

Type<Texts> formats_type(const std::vector<FormatInfo>& formats) {
  Texts known;
  for (const FormatInfo& format : formats) known.push_back(format.name);
  return {list_shape({.choices = known}), [known](const YamlNode& node, Texts& chosen, Reader& reader) {
            chosen.clear();
            if (items_of(node).empty()) reader.complain(node, {.message = "`formats` names no format"});
            Texts given;
            const auto choose = [&](const std::string& name) {
              add_once(chosen, known[parse_choice(name, known)]);
            };
            names(choose).read(node, given, reader);
          }};
}

std::vector<Field<P>> shared_package_fields(const std::vector<FormatInfo>& formats) {
  return {
      field("version", &P::version, text(),
            "The version of a package that is made from `files` or `components`"),
      field("license", &P::license, text(), "The licence, as an SPDX expression"),
      field("license_files", &P::license_files, list_of(path()), "The licence texts to ship"),
      field("homepage", &P::homepage, url_type({"https", "http"}),
            "The project's address, which starts with https:// or http://"),
      field("runtime", &P::runtime, choice<RuntimeMode>(runtime_names),
            "`bundle` puts ROCm inside the package, `depend` takes it from other packages, and `system` "
            "leaves it to the user's machine. The default is `bundle`"),
      field("include", &P::include, texts(),
            "Libraries to bundle even though nothing links to them, or though the system usually has them"),
      field("exclude", &P::exclude, texts(),
            "Globs of libraries to leave to the user, along with all that only they need. A glob with a "
            "slash matches absolute paths"),
      field("pins", &P::pins, {mapping_shape({}), read_pins},
            "For a dependency's name, the versions to require, such as `>=2.14,<2.15`. They replace the "
            "version that the package was linked to"),
      field("omit", &P::omit, texts(), "Globs of paths to leave out"),
      field("max_size", &P::max_size, size_type(),
            "Fail a package that is larger than this, such as `500 MB`"),
      field("version_files", &P::version_files, texts(),
            "Globs of text files in the package in which `promote --version` rewrites the version"),
      field("options", &P::options, options_type(formats),
            "Each format's own options, under the format's name"),
  };
}

Type<P> package_type(const std::vector<FormatInfo>& formats, const Rules& rules) {
  std::vector<Field<P>> fields = {
      field("name", &P::name, scalar<std::string>(parse_package_name),
            "The package's name. A wheel keeps its own"),
      field("summary", &P::summary, summary_type(),
            "One line about the package, of at most 512 characters. Several lines are joined into one"),
      field("wheel", &P::wheel, path(), "A wheel, or a glob of wheels that each become a package"),
      field("files", &P::files, {list_shape(mapping_shape({})), read_files},
            "Pairs of `source: destination`. The source is a file, a folder or a glob. The destination is "
            "relative to the install prefix, or lies in one of the wheel's folders"),
      field("components", &P::components, names(),
            "Parts of the ROCm tree, such as `hip-runtime`, `rocblas@5` or `rocblas-devel`"),
      field("environment", &P::environment, variable_settings_type(),
            "Variables to set when the package is loaded. `NAME: path` points into the installed package, "
            "and `NAME: {value: TEXT}` sets a fixed value"),
      field("formats", &P::formats, formats_type(formats),
            "Build the package in only these of the config's formats. The default is all of them"),
      {keyed(
           names().shape, "gpus",
           "The package's own GPUs, which replace both the config's and those of --gpu. Write `[]` for none"),
       [&rules](const YamlNode& node, P& package, Reader& reader) {
         read_gpus(node, package.gpus.emplace(), rules, reader);
       }},
  };
  append(fields, shared_package_fields(formats));
  return record<P>(fields, check_package);
}

}  // namespace rockpack
