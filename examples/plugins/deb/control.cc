#include "control.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace deb {
namespace {

sdk::Strings split(const std::string& text, const std::string& separator) {
  sdk::Strings parts;
  for (size_t start = 0, end = 0; start < text.size(); start = end + separator.size()) {
    end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
  }
  return parts;
}

std::string package_name(std::string name) {
  for (char& letter : name) letter = letter == '_' ? '-' : static_cast<char>(std::tolower(letter));
  return name;
}

// A tilde sorts before everything, so 1.0~~dev0 < 1.0~rc1 < 1.0, as in Python.
std::string debian_version(std::string version) {
  if (const size_t dev = version.find(".dev"); dev < version.find('+')) version.replace(dev, 1, "~~");
  if (const size_t pre = version.find_first_of("abr"); pre < version.find('+')) version.insert(pre, "~");
  std::ranges::replace(version, '!', ':');
  return version;
}

std::string debian_architecture(const std::string& architecture) {
  const std::map<std::string, std::string> names{{"", "all"}, {"x86_64", "amd64"}, {"aarch64", "arm64"}};
  return names.contains(architecture) ? names.at(architecture) : architecture;
}

// "3.11" or ">=3.11" for a wheel with native code, "any" for another wheel, and "" for the rest.
std::string python_of(const std::string& wheel) {
  const size_t tag = wheel.find("-cp3");
  if (tag == std::string::npos) return wheel.empty() ? "" : "any";
  return (wheel.find("-abi3-") == std::string::npos ? "3." : ">=3.") +
         std::to_string(std::stoi(wheel.substr(tag + 4)));
}

void add_host_libraries(const sdk::Payload& payload, std::set<std::string>& depends) {
  const std::map<std::string, std::string> owners{
      {"libstdc++.so.6", "libstdc++6"}, {"libgcc_s.so.1", "libgcc-s1"}, {"libz.so.1", "zlib1g"}};
  int glibc_minor = 0;
  for (const sdk::Entry& entry : payload.entries) {
    if (!entry.elf) continue;
    for (const sdk::Link& link : entry.links) {
      if (link.provider.kind == sdk::Provider::Kind::platform && owners.contains(link.name))
        depends.insert(owners.at(link.name));
    }
    for (const sdk::VersionNeed& need : entry.elf->version_needs) {
      for (const std::string& version : need.versions) {
        if (version.starts_with("GLIBC_2."))
          glibc_minor = std::max(glibc_minor, std::stoi(version.substr(8)));
      }
    }
  }
  if (glibc_minor > 0) depends.insert("libc6 (>= 2." + std::to_string(glibc_minor) + ")");
}

std::string depends_of(const sdk::PlanRequest& request) {
  const sdk::Strings given = request.payload.options.list("depends");
  std::set<std::string> depends(given.begin(), given.end());
  for (const sdk::Package& sibling : request.siblings) depends.insert(sibling.pin);
  add_host_libraries(request.payload, depends);
  const std::string python = python_of(request.payload.wheel);
  if (python == "any") depends.insert("python3");
  if (python.starts_with(">=")) depends.insert("python3 (>= " + python.substr(2) + ")");
  if (python.starts_with("3.")) depends.insert("python" + python);
  std::string text;
  for (const std::string& each : depends) text += (text.empty() ? "" : ", ") + each;
  return text;
}

}  // namespace

std::string control_file(const sdk::PlanRequest& request, const std::string& prefix) {
  const sdk::Payload& payload = request.payload;
  std::string control;
  const auto add = [&](const std::string& name, std::string value) {
    std::ranges::replace(value, '\n', ' ');
    if (!value.empty()) control += name + ": " + value + "\n";
  };
  add("Package", package_name(payload.name));
  add("Version", debian_version(payload.version));
  add("Architecture", debian_architecture(payload.architecture));
  add("Maintainer", payload.options.text("maintainer", "unknown"));
  add("Depends", depends_of(request));
  add("Homepage", payload.homepage);
  add("X-Prefix", prefix);
  add("X-Python", python_of(payload.wheel));
  add("Description", payload.summary.empty() ? payload.name : payload.summary);
  return control;
}

std::string field(const std::string& control, const std::string& name) {
  for (const std::string& line : split(control, "\n")) {
    if (line.starts_with(name + ": ")) return line.substr(name.size() + 2);
  }
  return "";
}

sdk::Package describe(const std::string& control) {
  sdk::Package package{.name = field(control, "Package"),
                       .version = field(control, "Version"),
                       .platform = field(control, "Architecture"),
                       .python = field(control, "X-Python"),
                       .requirements = split(field(control, "Depends"), ", "),
                       .state = control};
  // The other dependencies are the distribution's.
  for (const std::string& requirement : package.requirements) {
    if (const size_t pin = requirement.find(" (= "); pin != std::string::npos)
      package.required_names.push_back(requirement.substr(0, pin));
  }
  if (!package.python.empty()) package.site_packages = "lib/python3/dist-packages";
  package.pin = package.name + " (= " + package.version + ")";
  package.file = package.name + "_" + package.version + "_" + package.platform + ".deb";
  package.channel_file = "apt/" + package.file;
  return package;
}

std::string merge_packages_page(const std::string& old_page, const std::vector<sdk::Change>& changes) {
  std::map<std::string, std::string> stanzas;
  for (const std::string& stanza : split(old_page, "\n\n")) stanzas[field(stanza, "Filename")] = stanza;
  for (const sdk::Change& change : changes) {
    const std::string file = "./" + change.channel_file.substr(change.channel_file.rfind('/') + 1);
    if (change.kind == sdk::Change::Kind::yank) {
      stanzas.erase(file);
    } else {
      stanzas[file] = change.index_record + "Filename: " + file + "\nSize: " + std::to_string(change.size) +
                      "\nSHA256: " + change.sha256;
    }
  }
  std::string page;
  for (const auto& [file, stanza] : stanzas) page += stanza + "\n\n";
  return page;
}

}  // namespace deb
