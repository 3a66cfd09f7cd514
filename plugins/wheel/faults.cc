// Finds what pip or uv refuses in a wheel, or installs in a form that does not work. The same checks run on a
// plan and on a finished wheel, so a fault that the build cannot mend stops it. The Tag, Build and
// Root-Is-Purelib fields of WHEEL are not checked, since neither installer minds them.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/json.h"
#include "formats/python_abi.h"
#include "formats/unicode.h"
#include "formats/version.h"
#include "plugins/wheel/wheel.h"

namespace rockpack::wheel {
namespace {

void check_identity(const sdk::Host& host, const WheelName& name, const std::string& dist_info,
                    const MailHeaders& metadata) {
  const std::string stated_name = metadata.first("Name").value_or("");
  const std::string stated_version = metadata.first("Version").value_or("");
  if (!is_dist_info_of(dist_info, name.name) || !is_same_project(stated_name, name.name) ||
      try_parse_version(stated_version) != try_parse_version(name.version)) {
    host.error({fmt::format("its name says {} {}, and {}/METADATA says {} {}, which installers refuse",
                            name.name, name.version, dist_info, stated_name, stated_version)});
  }
  const std::string stem = fs::path(dist_info).stem();
  if (const size_t dash = stem.find('-');
      dash != std::string::npos && !try_parse_version(stem.substr(dash + 1)))
    host.error({dist_info + " has no version after its first dash, which pip refuses"});
}

// uv forgives a stray comma, quote or `.*`, but not a missing comparison or a word that is no version.
bool is_readable_limit(const std::string& limit) {
  const auto is_version = [](const std::string& word) {
    return try_parse_version(join(split(word, "."), ".")).has_value();
  };
  return !matches_glob("[0-9]*", limit) && std::ranges::all_of(split(limit, "<>=!~,*'\" "), is_version);
}

// Whether the wheel is for one Python version, and Requires-Python allows no release of that version.
bool excludes_its_python(const std::string& limit, const WheelName& name) {
  const PythonAbi python = python_abi_of(name);
  const auto minor = static_cast<uint64_t>(python.minor);
  try {
    const std::vector<Specifier> specifiers = parse_specifiers(limit);
    for (uint64_t patch = 0; patch < 100; ++patch)
      if (satisfies({.release = {3, minor, patch}}, specifiers)) return false;
  } catch (const Error&) {
    return false;  // pip ignores a limit that it cannot read.
  }
  return python.kind == PythonAbi::Kind::exact;
}

void check_dist_info(const sdk::Host& host, const WheelName& name, const std::string& folder,
                     const ReadDistInfo& read) {
  const MailHeaders metadata(read("METADATA"));
  check_identity(host, name, folder, metadata);
  for (const char* file : {"METADATA", "WHEEL"}) {
    if (const std::string text = read(file); text.starts_with(byte_order_mark) || valid_utf8(text) != text)
      host.error({fmt::format("{}/{} is not plain UTF-8, which pip refuses", folder, file)});
  }
  const std::string limit = metadata.first("Requires-Python").value_or("");
  if (!is_readable_limit(limit) || excludes_its_python(limit, name))
    host.error({fmt::format(
        "{}/METADATA has the Requires-Python '{}', which {}", folder, limit,
        is_readable_limit(limit) ? "shuts out the one Python that the wheel is for" : "uv refuses")});
  // uv reads this file's keys in no other letter case.
  if (!matches_any_glob({"Wheel-Version:*", "*\nWheel-Version:*"}, read("WHEEL")) ||
      !matches_glob("1.[0-9]*", MailHeaders(read("WHEEL")).first("Wheel-Version").value_or("")))
    host.error({folder + "/WHEEL has no Wheel-Version of 1.x, which installers refuse"});
}

void check_file_name(const sdk::Host& host, const std::string& path) {
  if (const std::string fault = why_unprintable(path); !fault.empty())
    host.error(
        {.message = fault + ", which uv refuses", .help = "rename the file, or leave it out with `omit:`"});
}

void check_command_name(const sdk::Host& host, const std::string& name) {
  if (matches_any_glob({"python", "pythonw", "python3", "python3.[0-9]", "python3.[0-9][0-9]"}, name))
    host.error({fmt::format("the command {} would replace the environment's own, which uv refuses", name)});
}

void check_script(const sdk::Host& host, const sdk::File& file, const std::string& name) {
  const std::string start = host.read(file.content, 0, 4);
  check_command_name(host, name);
  if (name.find('/') != std::string::npos)
    host.error({file.archive_path + " lies in a folder below scripts, which uv refuses"});
  if (!file.executable && (start.starts_with("#!") || start == "\177ELF"))
    host.error({file.archive_path + " is not executable, and pip leaves it so"});
}

}  // namespace

std::vector<EntryPoint> check_for_installers(const sdk::Host& host, const WheelName& name,
                                             const Scheme& scheme, const std::vector<sdk::File>& files,
                                             const ReadDistInfo& read) {
  check_dist_info(host, name, scheme.dist_info, read);
  const std::string scripts = scheme.data + "/scripts/";
  std::set<std::string> seen{scheme.dist_info, scheme.data};
  for (const sdk::File& file : files) {
    check_file_name(host, file.archive_path);
    if (file.archive_path.starts_with(scripts))
      check_script(host, file, file.archive_path.substr(scripts.size()));
    const std::string top = file.archive_path.substr(0, file.archive_path.find('/'));
    if ((!top.ends_with(".dist-info") && !top.ends_with(".data")) || !seen.insert(top).second) continue;
    host.error({.message = fmt::format("{} is neither {} nor {}, so installers refuse or misplace it", top,
                                       scheme.dist_info, scheme.data),
                .help = "leave it out with `omit:`"});
  }
  std::vector<EntryPoint> commands;
  try {
    for (const EntryPoint& point : parse_entry_points(read("entry_points.txt"))) {
      if (!point.is_command()) continue;
      // A command whose script would land outside the prefix ends the call. Other faults are only reported,
      // and `install` goes on.
      if (!is_contained_path(point.name))
        throw sdk::Failure({"the command " + point.name + " escapes the environment"});
      command_source(point);  // Throws if it cannot be a command.
      check_command_name(host, point.name);
      commands.push_back(point);
    }
  } catch (const Error& fault) {
    host.error({fmt::format("in {}/entry_points.txt, {}", scheme.dist_info, fault.what())});
  }
  return commands;
}

}  // namespace rockpack::wheel
