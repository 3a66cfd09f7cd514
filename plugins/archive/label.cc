#include "plugins/archive/label.h"

#include <fmt/core.h>

#include "formats/core_metadata.h"
#include "plugins/builtin_support.h"

namespace rockpack::archives {
namespace {

constexpr const char* label_version = "1";

constexpr std::pair<const char*, std::string Label::*> label_fields[] = {
    {"Name", &Label::name},
    {"Version", &Label::version},
    {"Variant", &Label::variant},
    {"Architecture", &Label::architecture},
    {"Glibc", &Label::glibc},
    {"Python", &Label::python},
    {"Site-Packages", &Label::site_packages},
    {"Folder", &Label::folder}};

}  // namespace

std::string to_text(const Label& label) {
  MailHeaders headers;
  headers.add("Archive-Version", label_version);
  for (const auto& [name, field] : label_fields)
    if (!(label.*field).empty()) headers.add(name, label.*field);
  headers.add("Compression", label.is_gzip ? "gzip" : "zstd");
  for (const std::string& requirement : label.requirements) headers.add("Requires-Dist", requirement);
  return headers.text();
}

Label parse_label(const std::string& text, const std::string& origin) {
  const MailHeaders headers(text);
  Label label{.is_gzip = headers.first("Compression") == "gzip",
              .requirements = headers.all("Requires-Dist")};
  for (const auto& [name, field] : label_fields) label.*field = headers.first(name).value_or("");
  if (headers.first("Archive-Version") != label_version || label.name.empty() || label.version.empty()) {
    throw sdk::Failure({.message = fmt::format("the label of {} is damaged, or of a later rockpack", origin),
                        .help = "build the archive again, or upgrade rockpack"});
  }
  return label;
}

sdk::Package describe(const Label& label) {
  sdk::Package package{.name = label.name,
                       .version = label.version,
                       .platform = "linux-" + (label.architecture.empty() ? "any" : label.architecture),
                       .glibc = label.glibc,
                       .python = label.python,
                       .requirements = label.requirements,
                       .required_names = names_required(label.requirements, label.architecture,
                                                        parse_python_abi(label.python)),
                       .site_packages = label.site_packages,
                       .pin = label.name + "==" + label.version,
                       .state = to_text(label)};
  // The platform's name has no place for a glibc floor. A dist's record then keeps the floor as a
  // requirement, in conda's spelling.
  if (!label.glibc.empty()) package.requirements.push_back("__glibc >=" + label.glibc);
  package.file = fmt::format("{}-{}-{}{}.tar.{}", label.name, label.version,
                             label.variant.empty() ? "" : label.variant + "-", package.platform,
                             label.is_gzip ? "gz" : "zst");
  package.channel_file = "archives/" + label.name + "/" + package.file;
  return package;
}

}  // namespace rockpack::archives
