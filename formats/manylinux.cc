#include "formats/manylinux.h"

#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <climits>
#include <map>
#include <set>
#include <tuple>

#include "base/content.h"
#include "base/text.h"
#include "formats/version.h"

namespace rockpack {
namespace {

constexpr std::string_view policy_text =
#include "embedded/manylinux.yaml.inc"
    ;

constexpr std::array<std::pair<std::string_view, int>, 3> legacy_tags{
    {{"manylinux1", 5}, {"manylinux2010", 12}, {"manylinux2014", 17}}};

// The N of the first manylinux_2_N that allows something, if any does.
using FirstTag = std::optional<int>;
using Names = std::vector<std::string>;
using VersionsByTag = std::map<int, Names>;

struct Policy {
  std::map<std::string, FirstTag> libraries;
  std::map<std::string, std::map<std::string, FirstTag>> symbols;  // By library.
  std::map<std::string, VersionsByTag> versions;                   // By architecture.
  // The libraries that bare systems lack.
  Names bundled;
  Names left_to_system;
};

std::map<std::string, FirstTag> first_tags(const YAML::Node& names_by_tag) {
  std::map<std::string, FirstTag> tags;
  for (const auto& row : names_by_tag) {
    for (const std::string& name : row.second.as<Names>())
      tags[name] = row.first.Scalar() == "never" ? FirstTag() : row.first.as<int>();
  }
  return tags;
}

Policy load_policy() {
  const YAML::Node root = YAML::Load(std::string(policy_text));
  Policy policy{.libraries = first_tags(root["libraries"]),
                .bundled = root["not_on_bare_systems"]["bundled"].as<Names>(),
                .left_to_system = root["not_on_bare_systems"]["left_to_system"].as<Names>()};
  for (const auto& group : root["symbols"]) {
    for (const std::string& library : group["libraries"].as<Names>())
      policy.symbols[library] = first_tags(group["from"]);
  }
  for (const auto& row : root["versions"])
    policy.versions[row.first.Scalar()] = row.second.as<VersionsByTag>();
  return policy;
}

const Policy& policy() {
  static const Policy loaded = load_policy();
  return loaded;
}

bool is_loader(const std::string& soname) {
  return soname.starts_with("ld-linux") || soname.starts_with("ld64.so.");
}

std::string_view family_of(std::string_view version) { return version.substr(0, version.find('_')); }

std::optional<Version> number_of(std::string_view version) {
  return try_parse_version(version.substr(version.rfind('_') + 1));
}

// The family of GLIBCXX_LDBL_3.4.21 is GLIBCXX, and its series is GLIBCXX_LDBL. Numbers can be compared only
// within a series.
std::string_view series_of(std::string_view version) { return version.substr(0, version.rfind('_')); }

// The x86-64 level that the file needs, where 1 is the baseline and 0 means unstated. Bit 0 of the property
// stands for the baseline, and each higher bit for the next level.
int x86_level_of(const NativeFile& file) { return static_cast<int>(std::bit_width(file.x86_isa_needed)); }

// Whether the file is a build for newer CPUs in a glibc-hwcaps folder, and the package has a baseline build
// too. The loader takes such a file only on a CPU that can run it, so it does not restrict the tag.
bool is_optional_build(const NativeFile& file, const std::vector<NativeFile>& files) {
  const fs::path path = file.name;
  return is_for_some_cpus(file.name) &&
         path.parent_path().filename() >= fmt::format("x86-64-v{}", x86_level_of(file)) &&
         std::ranges::any_of(files, [&](const NativeFile& other) {
           return !is_for_some_cpus(other.name) && (fs::path(other.name).filename() == path.filename() ||
                                                    (!file.soname.empty() && other.soname == file.soname));
         });
}

// The glibc that brought a symbol version, if it is glibc's.
std::optional<int> glibc_minor_of(const std::string& version) {
  if (version == "GLIBC_ABI_DT_RELR") return 36;
  const auto number = number_of(version);
  if (family_of(version) != "GLIBC" || !number || number->release.size() < 2) return std::nullopt;
  return static_cast<int>(std::min<uint64_t>(number->release[1], INT_MAX));
}

FirstTag first_tag_for(const std::string& version, const VersionsByTag& tags) {
  const auto number = number_of(version);
  const auto glibc = glibc_minor_of(version);
  // A family of versions that the policy never names, such as libGL's, is allowed by every tag.
  bool is_governed = family_of(version) == "GLIBC";
  for (const auto& [tag, newest] : tags) {
    if (glibc && *glibc <= tag) return tag;
    for (const std::string& limit : newest) {
      if (family_of(limit) != family_of(version)) continue;
      is_governed = true;
      if (limit == version ||
          (number && series_of(limit) == series_of(version) && number_of(limit) >= number))
        return tag;
    }
  }
  return is_governed ? glibc : tags.begin()->first;
}

std::string describe_version(const NativeFile& file, const std::string& version) {
  const auto import = std::ranges::find(file.imports, version, &NativeFile::Import::version);
  return import == file.imports.end() ? version : import->name + "@" + version;
}

// Collects everything in the files that needs more than the architecture's oldest tag.
class Audit {
 public:
  Audit(const std::vector<NativeFile>& files, const VersionsByTag& tags)
      : tags_(tags), glibc_(tags.begin()->first) {
    for (const NativeFile& file : files) {
      shipped_.insert(file.soname);
      shipped_.insert(fs::path(file.name).filename());
    }
    for (const NativeFile& file : files) {
      check_versions(file);
      check_libraries(file);
      if (const int level = x86_level_of(file); level > 1 && !is_optional_build(file, files))
        obstacles_.push_back({file.name, fmt::format("x86-64-v{} instructions", level), std::nullopt, level});
    }
    std::ranges::sort(obstacles_, {}, [](const TagObstacle& each) {
      return std::tuple(-each.glibc_minor.value_or(INT_MAX), each.file, each.need);
    });
  }

  PlatformNeeds result(const std::string& architecture) const {
    const FirstTag tag = obstacles_.empty() ? tags_.begin()->first : obstacles_.front().glibc_minor;
    return {.tag = tag ? to_string(ManylinuxTag{*tag, architecture}) : "linux_" + architecture,
            .glibc = fmt::format("2.{}", glibc_),
            .obstacles = obstacles_};
  }

 private:
  bool comes_from_system(const std::string& library) const {
    return is_platform_library(library) && !shipped_.contains(library);
  }

  void note(const NativeFile& file, std::string need, FirstTag tag) {
    if (!tag || *tag > tags_.begin()->first) obstacles_.push_back({file.name, std::move(need), tag});
  }

  void check_versions(const NativeFile& file) {
    std::set<std::string> versions;
    for (const auto& [library, version] : file.version_needs) {
      if (!comes_from_system(library)) continue;
      glibc_ = std::max(glibc_, glibc_minor_of(version).value_or(0));
      // As with auditwheel, what is asked of the loader itself does not decide the tag.
      if (!is_loader(library)) versions.insert(version);
    }
    for (const std::string& version : versions) {
      const auto [known, is_new] = first_tags_.try_emplace(version);
      if (is_new) known->second = first_tag_for(version, tags_);
      note(file, describe_version(file, version), known->second);
    }
  }

  void check_libraries(const NativeFile& file) {
    std::map<std::string, FirstTag> restricted;
    for (const std::string& library : file.needed) {
      if (!comes_from_system(library) || is_loader(library)) continue;
      note(file, library, policy().libraries.at(library));
      if (const auto symbols = policy().symbols.find(library); symbols != policy().symbols.end())
        restricted.insert(symbols->second.begin(), symbols->second.end());
    }
    for (const NativeFile::Import& import : file.imports) {
      const auto symbol = restricted.find(import.name);
      if (!import.weak && symbol != restricted.end()) note(file, import.name, symbol->second);
    }
  }

  const VersionsByTag& tags_;
  int glibc_;
  std::set<std::string> shipped_;
  std::map<std::string, FirstTag> first_tags_;
  std::vector<TagObstacle> obstacles_;
};

}  // namespace

bool is_platform_library(const std::string& soname) {
  return is_loader(soname) || policy().libraries.contains(soname);
}

bool is_lacked_by_bare_systems(const std::string& soname) {
  return is_bundled_for_bare_systems(soname) || std::ranges::count(policy().left_to_system, soname) > 0;
}

bool is_bundled_for_bare_systems(const std::string& soname) {
  return std::ranges::count(policy().bundled, soname) > 0;
}

bool is_libpython(const std::string& name) { return matches_glob("libpython3*.so*", name); }

bool is_for_some_cpus(const std::string& path) {
  return fs::path(path).parent_path().parent_path().filename() == "glibc-hwcaps";
}

PlatformNeeds platform_needs(const std::vector<NativeFile>& files, const std::string& architecture) {
  const auto tags = policy().versions.find(architecture);
  if (tags == policy().versions.end()) return {.tag = "linux_" + architecture};
  return Audit(files, tags->second).result(architecture);
}

std::vector<TagObstacle> obstacles_to(const PlatformNeeds& needs, const std::string& tag) {
  const auto wanted = parse_manylinux_tag(tag);
  std::vector<TagObstacle> obstacles;
  for (const TagObstacle& obstacle : needs.obstacles) {
    if (wanted && obstacle.glibc_minor.value_or(INT_MAX) > wanted->glibc_minor) obstacles.push_back(obstacle);
  }
  return obstacles;
}

std::optional<ManylinuxTag> parse_manylinux_tag(std::string_view tag) {
  constexpr std::string_view prefix = "manylinux_2_";
  ManylinuxTag parsed;
  const auto* legacy =
      std::ranges::find(legacy_tags, family_of(tag), &std::pair<std::string_view, int>::first);
  if (legacy != legacy_tags.end()) {
    parsed.glibc_minor = legacy->second;
    tag.remove_prefix(legacy->first.size());
  } else {
    if (!tag.starts_with(prefix)) return std::nullopt;
    const auto [end, error] = std::from_chars(tag.begin() + prefix.size(), tag.end(), parsed.glibc_minor);
    if (error != std::errc() || parsed.glibc_minor < 0) return std::nullopt;
    tag.remove_prefix(end - tag.begin());
  }
  if (tag.empty()) return parsed;
  if (!tag.starts_with('_')) return std::nullopt;
  parsed.architecture = tag.substr(1);
  return parsed;
}

std::string to_string(const ManylinuxTag& tag) {
  return fmt::format("manylinux_2_{}{}{}", tag.glibc_minor, tag.architecture.empty() ? "" : "_",
                     tag.architecture);
}

std::vector<std::string> with_legacy_alias(const std::string& tag) {
  const auto parsed = parse_manylinux_tag(tag);
  if (!parsed) return {tag};
  for (const auto& [alias, glibc_minor] : legacy_tags) {
    if (glibc_minor == parsed->glibc_minor)
      return {fmt::format("{}_{}", alias, parsed->architecture), to_string(*parsed)};
  }
  return {tag};
}

}  // namespace rockpack
