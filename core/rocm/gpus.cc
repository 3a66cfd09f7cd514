// A target id is `processor[:sramecc±][:xnack±]`.
#include "core/rocm/gpus.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "base/error.h"
#include "base/glob.h"
#include "base/lists.h"
#include "base/text.h"

namespace rockpack {
namespace {

// A family with a member left out is named with this, as in gfx110X-all-without-gfx1103.
const std::string without = "-without-";

bool has(const std::vector<std::string>& list, const std::string& item) {
  return std::ranges::find(list, item) != list.end();
}

bool is_valid_nvidia_target(const std::string& name) {
  return matches_any_glob({"sm_[0-9][0-9]", "sm_[0-9][0-9][0-9af]", "sm_[0-9][0-9][0-9][af]"}, name);
}

// Maps each feature that the target states to '+' or '-'. The map's alphabetical order is also the standard
// order of features in a target id.
std::map<std::string, char> features_of(const std::string& target) {
  std::map<std::string, char> features;
  for (const std::string& part : split(target.substr(processor_of(target).size()), ":"))
    features[part.substr(0, part.size() - 1)] = part.back();
  return features;
}

// Reduces a product's name to a key for comparison. Both "AMD Radeon RX 7900 XTX" and "rx7900xtx" give
// "7900xtx".
std::string product_key(const std::string& name) {
  std::string key;
  for (const std::string& word : split(replace_all(to_lower(name), "\u2122", " "), " -_()"))
    if (!has({"amd", "radeon", "instinct", "pro", "ai", "rx", "graphics", "tm"}, word)) key += word;
  return key.starts_with("rx") ? key.substr(2) : key;
}

// Finds a GPU by its target or a product name. If several rules have that target, their features and `covers`
// are merged, which is how a config adds to a built-in GPU.
std::optional<GpuRule> find_gpu(const std::string& lower_name, const Rules& rules) {
  std::string name;
  for (const GpuRule& rule : rules.gpus)
    if (to_lower(rule.name) == lower_name) name = lower_name;
  // Most names are targets, so the slower comparison with product names is made only for the others.
  const std::string key = name.empty() ? product_key(lower_name) : "";
  for (const GpuRule& rule : rules.gpus) {
    const auto is_it = [&](const std::string& alias) {
      return to_lower(alias) == lower_name || (!key.empty() && product_key(alias) == key);
    };
    if (std::ranges::any_of(rule.aliases, is_it)) name = to_lower(rule.name);
  }
  if (name.empty()) return std::nullopt;
  GpuRule merged{.name = name};
  for (const GpuRule& rule : rules.gpus) {
    if (to_lower(rule.name) != name) continue;
    for (const std::string& feature : rule.features) add_once(merged.features, feature);
    for (const std::string& covered : rule.covers) add_once(merged.covers, to_lower(covered));
  }
  return merged;
}

// The last rule of a name counts, so that a config can narrow a family.
const FamilyRule* find_family(const std::string& lower_name, const Rules& rules) {
  const FamilyRule* found = nullptr;
  for (const FamilyRule& family : rules.families)
    if (to_lower(family.name) == lower_name) found = &family;
  return found;
}

[[noreturn]] void refuse(std::string message, std::string help) {
  throw Error(Diagnostic{.message = std::move(message), .help = std::move(help)}, ExitCode::usage);
}

[[noreturn]] void refuse_unknown(const std::string& word, const std::vector<std::string>& families_above,
                                 const Rules& rules) {
  std::vector<std::string> known;
  for (const GpuRule& rule : rules.gpus) {
    known.push_back(to_lower(rule.name));
    for (const std::string& alias : rule.aliases) known.push_back(to_lower(alias));
  }
  const std::string name = processor_of(to_lower(word));
  std::string nearest;
  for (const FamilyRule& family : rules.families) {
    known.push_back(to_lower(family.name));
    if (known.back() == name + "-all") nearest = known.back();
  }
  if (nearest.empty()) nearest = nearest_spelling(name, known);
  if (const FamilyRule* family = find_family(nearest, rules)) nearest = family->name;

  const std::string where = families_above.empty() ? "" : " in the family " + families_above.back();
  const std::string guess = nearest.empty()
                                ? "name a target (gfx942), a family (gfx110X-all) or a product (mi300x);"
                                : fmt::format("did you mean {}?", nearest);
  refuse(fmt::format("unknown GPU '{}'{}", word, where),
         fmt::format("{} {} new GPU can be added under `rules: gpus:` in the config", guess,
                     nearest.empty() ? "a" : "A"));
}

// Validates the features in `word`, and returns them in the standard order, as in ":sramecc+:xnack-".
std::string standard_features(const std::string& word, const GpuRule& gpu) {
  const std::string lower = to_lower(word);
  const std::map<std::string, char> features = features_of(lower);
  if (features.size() != static_cast<size_t>(std::ranges::count(lower, ':')))
    refuse(fmt::format("GPU '{}' has an empty or repeated feature", word), "state each feature once");
  std::string text;
  for (const auto& [feature, sign] : features) {
    if (sign != '+' && sign != '-')
      refuse(fmt::format("GPU '{}' has a feature with no + or -", word), "write it as in gfx90a:xnack+");
    if (!has(gpu.features, feature)) {
      refuse(fmt::format("{} has no feature '{}'", gpu.name, feature),
             gpu.features.empty() ? "write " + gpu.name : "its features are " + join(gpu.features, " and "));
    }
    text += fmt::format(":{}{}", feature, sign);
  }
  return text;
}

// Removes the member's targets from the spec, and says so in its name. False if it had none of them.
bool leave_out(GpuSpec& spec, const GpuSpec& member) {
  const auto is_left_out = [&](const std::string& target) {
    return has(member.targets, processor_of(target));
  };
  if (std::erase_if(spec.targets, is_left_out) == 0) return false;
  if (spec.targets.empty())
    refuse(fmt::format("nothing is left of {} without {}", spec.name, member.name),
           "leave it out of the list");
  spec.name += without + member.name;
  return true;
}

[[noreturn]] void refuse_stranger(const std::string& member, const std::string& list) {
  refuse(fmt::format("{} cannot be left out, since it is no member of {}", member, list),
         "name a family, and then the member with a minus: gfx110X-all,-gfx1103");
}

// `families_above` lists the families that are being expanded, to catch one that contains itself.
GpuSpec parse_spec(const std::string& word, std::vector<std::string> families_above, const Rules& rules) {
  const std::string lower = to_lower(word);
  if (const size_t last = lower.rfind(without); last != std::string::npos) {
    GpuSpec spec = parse_spec(word.substr(0, last), families_above, rules);
    const GpuSpec member = parse_spec(word.substr(last + without.size()), families_above, rules);
    if (!leave_out(spec, member)) refuse_stranger(member.name, spec.name);
    return spec;
  }
  if (is_valid_nvidia_target(lower)) return GpuSpec::of_target(lower);

  if (const std::optional<GpuRule> gpu = find_gpu(processor_of(lower), rules)) {
    const std::string features = standard_features(word, *gpu);
    if (gpu->covers.empty()) return GpuSpec::of_target(gpu->name + features);
    GpuSpec spec{GpuSpec::Kind::family, gpu->name + features};
    for (const std::string& covered : gpu->covers) spec.targets.push_back(covered + features);
    return spec;
  }

  const FamilyRule* family = find_family(processor_of(lower), rules);
  if (!family) refuse_unknown(word, families_above, rules);
  if (lower != processor_of(lower))
    refuse(fmt::format("the family {} cannot take features", family->name), "name a target: gfx90a:xnack+");
  if (has(families_above, family->name))
    refuse(fmt::format("the family {} contains itself", family->name), "list its GPUs under `members:`");
  if (family->members.empty())
    refuse(fmt::format("the family {} is empty", family->name), "list its GPUs under `members:`");
  families_above.push_back(family->name);
  GpuSpec spec{GpuSpec::Kind::family, family->name};
  for (const std::string& member : family->members)
    for (const std::string& target : parse_spec(member, families_above, rules).targets)
      add_once(spec.targets, target);
  return spec;
}

bool processor_runs_on(const std::string& code, const std::string& gpu, const Rules& rules) {
  if (code == gpu) return true;
  if (code == "amdgcnspirv") return gpu.starts_with("gfx");
  // A group such as gfx110x, from one of AOTriton's folder names, has an x for each digit that may vary.
  if (code.ends_with('x'))
    return matches_glob("gfx" + replace_all(code.substr(code.find('x') + 1), "x", "?"), gpu);
  return std::ranges::any_of(rules.gpus,
                             [&](const GpuRule& rule) { return rule.name == code && has(rule.covers, gpu); });
}

// Splits an item into names at its spaces. A product's name may contain spaces too, so the longest run of
// words that names a GPU is taken as one name.
std::vector<std::string> names_in(const std::string& item, const Rules& rules) {
  const std::vector<std::string> words = split(item, " \t");
  std::vector<std::string> names;
  for (auto first = words.begin(); first != words.end();) {
    const auto up_to = [&](auto end) { return join({first, end}, " "); };
    auto last = words.end();
    while (last != first && !find_gpu(to_lower(up_to(last)), rules)) --last;
    // No run of words names a GPU. If the first word is a brand such as "Radeon", the rest is taken as one
    // name, so that the error quotes all of it.
    if (last == first) last = product_key(*first).empty() ? words.end() : first + 1;
    names.push_back(up_to(last));
    first = last;
  }
  return names;
}

}  // namespace

std::vector<GpuSpec> parse_gpu_specs(const std::vector<std::string>& words, const Rules& rules) {
  std::vector<GpuSpec> specs;
  std::vector<GpuSpec> left_out;
  for (const std::string& item : split(join(words, ","), ",;\r\n")) {
    for (const std::string& name : names_in(item, rules)) {
      const bool is_left_out = name.starts_with('-');
      add_once(is_left_out ? left_out : specs, parse_spec(name.substr(is_left_out ? 1 : 0), {}, rules));
    }
  }
  std::ranges::sort(left_out, {}, &GpuSpec::name);
  for (const GpuSpec& member : left_out) {
    bool was_there = false;
    for (GpuSpec& spec : specs) was_there = leave_out(spec, member) || was_there;
    if (!was_there) refuse_stranger(member.name, "the other GPUs of the list");
  }
  return specs;
}

std::vector<std::string> known_targets(const std::string& spec, const Rules& rules) {
  try {
    const std::vector<GpuSpec> specs = parse_gpu_specs({spec}, rules);
    return specs.empty() ? std::vector<std::string>() : specs.front().targets;
  } catch (const Error&) {
    return {};
  }
}

std::vector<std::string> amd_targets(const std::vector<GpuSpec>& specs) {
  std::vector<std::string> targets;
  for (const GpuSpec& spec : specs)
    for (const std::string& target : spec.targets)
      if (!is_nvidia(target)) add_once(targets, target);
  return targets;
}

std::string processor_of(const std::string& target) { return target.substr(0, target.find(':')); }

std::string with_default_xnack(const std::string& gpu_target) {
  return gpu_target.find(":xnack") == std::string::npos ? gpu_target + ":xnack-" : gpu_target;
}

bool code_runs_on(const std::string& code_target, const std::string& gpu_target, const Rules& rules) {
  if (!processor_runs_on(processor_of(code_target), processor_of(gpu_target), rules)) return false;
  const std::map<std::string, char> settings = features_of(gpu_target);
  return std::ranges::all_of(features_of(code_target), [&](const auto& feature) {
    const auto setting = settings.find(feature.first);
    return setting == settings.end() || setting->second == feature.second;
  });
}

bool is_member(const GpuSpec& spec, const std::string& device_target, const Rules& rules) {
  // An NVIDIA device calls itself sm_90, even if the code was built for sm_90a.
  if (spec.is_nvidia())
    return spec.name.substr(0, spec.name.find_first_of("af")) == device_target || spec.name == device_target;
  if (!device_target.starts_with("gfx")) return spec.name == device_target;
  const auto runs_there = [&](const std::string& target) {
    return code_runs_on(target, device_target, rules);
  };
  return (spec.is_any() && spec.targets.empty()) || std::ranges::any_of(spec.targets, runs_there);
}

bool names_gpu(const std::string& pattern, const std::string& gpu_target, const Rules& rules) {
  if (is_glob(pattern)) return matches_glob(to_lower(pattern), processor_of(gpu_target));
  const std::vector<GpuSpec> specs = parse_gpu_specs({pattern}, rules);
  if (is_nvidia(gpu_target))
    return std::ranges::any_of(specs,
                               [&](const GpuSpec& spec) { return is_member(spec, gpu_target, rules); });
  return std::ranges::any_of(
      amd_targets(specs), [&](const std::string& target) { return code_runs_on(target, gpu_target, rules); });
}

}  // namespace rockpack
