// The keys under `verify:` and `channels:`, which together say what a package must pass to go out.
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/digest.h"
#include "base/lists.h"
#include "base/process.h"
#include "base/text.h"
#include "base/values.h"
#include "core/config/tables.h"
#include "core/rocm/layout.h"

namespace rockpack {
namespace {

Type<std::optional<std::chrono::milliseconds>> duration() {
  return scalar<std::optional<std::chrono::milliseconds>>(parse_duration);
}

Type<std::string> reason() {
  return scalar<std::string>([](const std::string& given) {
    if (trim(given).empty()) throw Error("a reason cannot be empty");
    return given;
  });
}

Type<std::string> canned_acl() {
  const Texts acls{"none",
                   "private",
                   "public-read",
                   "aws-exec-read",
                   "authenticated-read",
                   "bucket-owner-read",
                   "bucket-owner-full-control"};
  return scalar<std::string>([acls](const std::string& given) { return acls[parse_choice(given, acls)]; },
                             {.choices = acls});
}

Type<Metric> metric() {
  return record<Metric>({
      required(field("name", &Metric::name, text(), "The name that the test prints it under")),
      field("higher_is_better", &Metric::higher_is_better, boolean(), "False for a time or a size"),
      field("tolerance", &Metric::tolerance, scalar<double>(parse_share),
            "How much worse than the baseline it may be, such as 5%"),
  });
}

// The order of a mapping's keys does not count.
std::string digest_of(const YamlNode& node) {
  Texts parts;
  for (size_t i = 0; i < node.items.size(); ++i)
    parts.push_back((i < node.keys.size() ? sha256(node.keys[i].text) : "") + digest_of(node.items[i]));
  if (!node.keys.empty()) std::ranges::sort(parts);
  return sha256(node.text + join(parts, ""));
}

Texts words_as_written(const YamlNode& run) {
  if (run.kind == YamlNode::Kind::scalar) return split_command(run.text);
  Texts words;
  for (const YamlNode& word : run.items) words.push_back(word.text);
  return words;
}

// It is taken before ${NAME} is filled in, since the jobs of one release have different variables.
TestDefinition definition_of(const YamlNode& node, const TestConfig& test) {
  constexpr size_t digits = 16;
  std::map<std::string, YamlNode> values = {{"needs", {.text = to_string(test.level)}}};
  if (node.find("isolate")) values["isolate"] = {.text = test.isolate ? "true" : "false"};
  for (const char* key : {"packages", "timeout", "env", "metrics"})
    if (const YamlNode* value = node.find(key); value && !(value->text.empty() && value->items.empty()))
      values[key] = *value;
  // A command and the list of its words mean the same, as do one package and a list of it.
  values["run"] = {};
  for (const std::string& word : words_as_written(*node.find("run")))
    values["run"].items.push_back({.text = word});
  if (values.contains("packages") && values["packages"].items.empty())
    values["packages"] = {.items = {values["packages"]}};
  TestDefinition definition;
  for (const auto& [key, value] : values) definition[key] = to_hex(digest_of(value)).substr(0, digits);
  return definition;
}

void complete_test(const YamlNode& node, TestConfig& test, Reader& reader) {
  if (test.run.empty()) return reader.complain(node, {.message = "this test has nothing to run"});
  // The name is stored and signed, so no variable is filled in there.
  test.name = test.name.empty() ? join(words_as_written(*node.find("run")), " ") : node.find("name")->text;
  test.definition = definition_of(node, test);
}

Type<Level> needed_level() {
  const Texts names = {"cpu", "dispatch", "gpu"};
  const auto parse = [names](const std::string& given) { return all_levels[parse_choice(given, names) + 1]; };
  return scalar<Level>(parse, choice<Level>(names).shape);
}

Type<TestConfig> test(bool is_run) {
  return record<TestConfig>(
      {
          field("name", &TestConfig::name, text(), "Its name in reports; the command by default"),
          needing_variables(is_run, required(field("run", &TestConfig::run, command_words(),
                                                   "The command, which no shell runs"))),
          field("packages", &TestConfig::packages, names(), "Globs of the packages that it tests"),
          field("needs", &TestConfig::level, needed_level(), "With dispatch or gpu, it runs at that level"),
          field("isolate", &TestConfig::isolate, boolean(),
                "With false, it can read this machine's ROCm and the build folders"),
          field("timeout", &TestConfig::timeout, duration(), "How long it may take, such as 10m"),
          needing_variables(is_run,
                            field("env", &TestConfig::env, map_of(text()), "Environment variables for it")),
          field("metrics", &TestConfig::metrics, list_of(metric()), "Numbers to compare with the baseline"),
      },
      complete_test);
}

void complete_tests(const YamlNode& node, Config& config, Reader& reader) {
  if (const YamlNode* launcher = node.find("launcher"))
    config.verify.secrets = reader.variables_in(*launcher);
  // With these two, the machine's files would stand in for those that a package lacks.
  for (const auto& [name, value] : current_environment())
    if (matches_any_glob(config.verify.pass_env, name) && name != "LD_LIBRARY_PATH" && name != "PYTHONPATH")
      config.verify.secrets[name] = config.verify.passed_variables[name] = value;
  std::set<std::pair<std::string, Texts>> seen;
  for (size_t i = 0; i < config.verify.tests.size(); ++i) {
    const TestConfig& test = config.verify.tests[i];
    const YamlNode& item = items_of(*node.find("tests"))[i];
    for (const char* key : {"run", "env"})
      if (const YamlNode* value = item.find(key)) config.verify.secrets.merge(reader.variables_in(*value));
    // Evidence and baselines know a test by its name.
    if (!seen.emplace(test.name, test.packages).second)
      reader.complain(item, {.message = fmt::format("two tests are named '{}'", test.name),
                             .help = "give each its own name"});
  }
}

// Each kind of waiver has a list of its own in the config, and every waiver has a reason.
Field<Config> waivers_field(Waiver::Kind kind, const std::string& help, std::vector<Field<Waiver>> fields) {
  fields.push_back(required(field("reason", &Waiver::reason, reason(), "Why that is acceptable")));
  const Type<Waiver> waiver = record(fields);
  return {keyed(list_shape(waiver.shape), waiver_keys.at(static_cast<size_t>(kind)), help),
          [kind, waiver](const YamlNode& node, Config& config, Reader& reader) {
            for (const YamlNode& item : items_of(node))
              waiver.read(item, config.waivers.emplace_back(Waiver{kind}), reader);
          }};
}

std::string parse_call(const std::string& given) {
  Texts names;
  for (const RocmLayout::Call& call : rocm_layout().calls) {
    if (call.is_named_by(given)) return given;
    names.push_back(call.name);
  }
  throw Error(Diagnostic{.message = fmt::format("rockpack makes no call named '{}'", given),
                         .help = "it is one of " + join(names, ", ")});
}

Type<std::string> waivable_check() {
  const Texts names = {"libraries", "one runtime", "build paths", "platform", "file list"};
  const auto parse = [names](const std::string& given) { return names[parse_choice(given, names)]; };
  return scalar<std::string>(parse, {.choices = names});
}

std::vector<Field<Config>> waiver_fields() {
  using W = Waiver;
  const auto subject = [](const char* key, const char* help, const Type<std::string>& type = text()) {
    return required(field(key, &W::subject, type, help));
  };
  return {
      waivers_field(W::Kind::symbol, "Symbols that may stay undefined",
                    {subject("symbol", "A glob of its mangled or demangled name")}),
      waivers_field(
          W::Kind::coverage, "Libraries that may lack a GPU's code",
          {subject("library", "A glob of its name or path"),
           required(field("gpu", &W::gpu, text(), "The target that it may lack")),
           field("partial", &W::partial, boolean(), "Accept only some bundles that lack it, not all")}),
      waivers_field(W::Kind::finding, "Files that may fail a static check",
                    {required(field("check", &W::check, waivable_check(), "The check that its error names")),
                     subject("file", "A glob of its name or path")}),
      waivers_field(W::Kind::load, "Libraries and modules not to load",
                    {subject("library", "A glob of its name, path or module name")}),
      waivers_field(
          W::Kind::call, "Library calls to leave out",
          {subject("library", "The call, such as miopen, or its library", scalar<std::string>(parse_call)),
           field("gpu", &W::gpu, text(), "Leave it out only for these GPUs")}),
  };
}

Type<std::string> url_or_folder() {
  return {{}, [](const YamlNode& node, std::string& url, Reader& reader) {
            reader.read_text(node, [&](const std::string& given) {
              url = trim(given);
              if (url.find("://") == std::string::npos) url = reader.resolve(url);
            });
          }};
}

}  // namespace

// A value is also sought in the parts between the characters that get escaped or end a line. One too short to
// be a secret would only garble the text.
std::string VerifyConfig::without_secrets(std::string text) const {
  constexpr size_t shortest_secret = 4;
  std::multimap<size_t, std::pair<std::string, std::string>, std::greater<>> longest_first;
  for (const auto& [name, value] : secrets)
    for (const char* separators : {"\r\n", "\r\n\t\\\"'"})
      for (const std::string& part : split(value, separators))
        if (trim(part).size() >= shortest_secret)
          longest_first.insert({part.size(), {std::string(trim(part)), name}});
  for (const auto& [size, secret] : longest_first)
    text = replace_all(text, secret.first, "${" + secret.second + "}");
  return text;
}

Type<Config> verify_type(bool runs_tests) {
  using V = VerifyConfig;
  std::vector<Field<Config>> fields = fields_of(
      &Config::verify,
      {
          field("level", &V::level, choice<std::optional<Level>, Level>(level_names),
                "The level to reach; by default the highest that the machine can"),
          field("timeout", &V::timeout, duration(), "How long each probe or test may take"),
          needing_variables(runs_tests, field("launcher", &V::launcher, command_words(),
                                              "A command that wraps the probe and the tests")),
          field("tests", &V::tests, list_of(test(runs_tests)),
                "Your own tests, run in the installed environment"),
          field("pass_env", &V::pass_env, names(),
                "Globs of more of your variables for the probes and tests"),
          field("baseline", &V::baseline, path(), "A folder of earlier evidence to compare metrics with"),
          field("slurm", &V::slurm, map_of(command_words()), "For each GPU, the options of srun"),
          field("runners", &V::runners, map_of(texts()), "For each GPU, the labels of its CI runner"),
      });
  append(fields, waiver_fields());
  return record<Config>(fields, complete_tests);
}

Type<std::vector<ChannelConfig>> channels_type() {
  using C = ChannelConfig;
  const Type<std::map<std::string, C>> by_name = map_of(record<C>({
      required(field("url", &C::url, url_or_folder(), "s3://bucket/prefix, or a folder")),
      field("require", &C::require, choice<Level>(level_names), "The level that a package must have passed"),
      field("accept_emulated", &C::accept_emulated, boolean(), "Count a pass on an emulated GPU"),
      field("every_family_member", &C::every_family_member, boolean(),
            "A family must pass on each of its members, rather than on one"),
      field("max_growth", &C::max_growth, scalar<std::optional<double>>(parse_share),
            "Hold back a package that has outgrown its previous release by more than this, such as 10%"),
      field("keep_gpus", &C::keep_gpus, boolean(),
            "Hold back a release that lacks a GPU of the previous one"),
      field("public_url", &C::public_url, url_type({"https", "http", "s3", "file"}),
            "The address that the channel's front page gives to users"),
      field("conda_shards", &C::conda_shards, boolean(),
            "Start conda's sharded index if the bucket refuses readers a missing key"),
      field("acl", &C::acl, canned_acl(), "The canned ACL of each upload to a bucket"),
  }));
  return {by_name.shape, [by_name](const YamlNode& node, std::vector<C>& channels, Reader& reader) {
            std::map<std::string, C> named;
            by_name.read(node, named, reader);
            for (auto& [name, channel] : named) {
              channel.name = name;
              channels.push_back(channel);
            }
          }};
}

}  // namespace rockpack
