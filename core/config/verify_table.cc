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
  return scalar<std::optional<std::chrono::milliseconds>>(parse_duration, {.title = "duration"});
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
      required(field("name", &Metric::name, text(), "The name that the test prints the number under")),
      field("higher_is_better", &Metric::higher_is_better, boolean(),
            "Set this to `false` for a time or a size. The default is `true`"),
      field("tolerance", &Metric::tolerance, scalar<double>(parse_share, {.title = "percentage"}),
            "How much worse than the baseline the number may be. The default is `5%`"),
  });
}

// Hashes a YAML value. The order of a mapping's keys does not change the result.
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

// Returns a digest of each of the test's keys, by which the gate tells whether the test that ran is the one
// that is required. The digests are of the text before ${NAME} is filled in, since the jobs of one release
// have different variables.
TestDefinition definition_of(const YamlNode& node, const TestConfig& test) {
  constexpr size_t digits = 16;
  std::map<std::string, YamlNode> values = {{"needs", {.text = to_string(test.level)}}};
  if (node.find("isolate")) values["isolate"] = {.text = test.isolate ? "true" : "false"};
  for (const char* key : {"packages", "timeout", "env", "metrics"})
    if (const YamlNode* value = node.find(key); value && !(value->text.empty() && value->items.empty()))
      values[key] = *value;
  // Spellings that mean the same must get the same digest: a command as one line or as a list of words, and a
  // package alone or in a list.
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
  // The name is stored and published, so no variable is filled in: its value might be a secret.
  test.name = test.name.empty() ? join(words_as_written(*node.find("run")), " ") : node.find("name")->text;
  test.definition = definition_of(node, test);
}

// `needs: cpu` means the load level. The names skip the static level, at which no test can run.
Type<Level> needed_level() {
  const Texts names = {"cpu", "dispatch", "gpu"};
  const auto parse = [names](const std::string& given) { return all_levels[parse_choice(given, names) + 1]; };
  return scalar<Level>(parse, choice<Level>(names).shape);
}

Type<TestConfig> test(bool is_run) {
  return record<TestConfig>(
      {
          field("name", &TestConfig::name, text(),
                "The test's name in reports and baselines. No variable is filled in here. The default is the "
                "command"),
          needing_variables(is_run, required(field("run", &TestConfig::run, command_words(),
                                                   "The command to run. No shell runs it"))),
          field("packages", &TestConfig::packages, names(),
                "Globs of the names of the packages that it tests. The default is all packages"),
          field("needs", &TestConfig::level, needed_level(),
                "With `cpu` the test runs at the load level, and with `dispatch` or `gpu` at that level. The "
                "default is `cpu`"),
          field("isolate", &TestConfig::isolate, boolean(),
                "Hide this machine's ROCm and the build folders from the test. The default is `true`"),
          field("timeout", &TestConfig::timeout, duration(),
                "How long the test may take. The default is `verify.timeout`"),
          needing_variables(is_run, field("env", &TestConfig::env, map_of(text()),
                                          "Environment variables to set for the test")),
          field("metrics", &TestConfig::metrics, list_of(metric()),
                "Numbers that the test prints, which are compared with the baseline"),
      },
      complete_test);
}

// Collects the variables that must be kept out of evidence, and refuses two tests of one name.
void complete_tests(const YamlNode& node, Config& config, Reader& reader) {
  if (const YamlNode* launcher = node.find("launcher"))
    config.verify.secrets = reader.variables_in(*launcher);
  // LD_LIBRARY_PATH and PYTHONPATH are never passed, since they would let this machine's files make up for
  // those that a package lacks.
  for (const auto& [name, value] : current_environment())
    if (matches_any_glob(config.verify.pass_env, name) && name != "LD_LIBRARY_PATH" && name != "PYTHONPATH")
      config.verify.secrets[name] = config.verify.passed_variables[name] = value;
  std::set<std::pair<std::string, Texts>> seen;
  for (size_t i = 0; i < config.verify.tests.size(); ++i) {
    const TestConfig& test = config.verify.tests[i];
    const YamlNode& item = items_of(*node.find("tests"))[i];
    for (const char* key : {"run", "env"})
      if (const YamlNode* value = item.find(key)) config.verify.secrets.merge(reader.variables_in(*value));
    // Evidence and baselines identify a test by its name, so two for the same packages cannot share one.
    if (!seen.emplace(test.name, test.packages).second)
      reader.complain(item, {.message = fmt::format("two tests are named '{}'", test.name),
                             .help = "give each its own name"});
  }
}

// Each kind of waiver has a list of its own in the config, and every waiver has a reason.
Field<Config> waivers_field(Waiver::Kind kind, const std::string& help, std::vector<Field<Waiver>> fields) {
  fields.push_back(required(field("reason", &Waiver::reason, reason(), "Why this is acceptable")));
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
                    {subject("symbol", "A glob of the symbol's mangled or demangled name")}),
      waivers_field(W::Kind::coverage, "Libraries that may lack a GPU's code",
                    {subject("library", "A glob of the library's name or path"),
                     required(field("gpu", &W::gpu, text(), "The target that it may lack, or `*` for any")),
                     field("partial", &W::partial, boolean(),
                           "With `true`, some of the library's bundles may lack the GPU, but not all of "
                           "them. The default is `false`")}),
      waivers_field(
          W::Kind::finding, "Files that may fail a static check",
          {required(field("check", &W::check, waivable_check(), "The check that the file may fail")),
           subject("file", "A glob of the file's name, or of the end of its path")}),
      waivers_field(W::Kind::load, "Libraries, modules, programs and commands that the load level leaves out",
                    {subject("library",
                             "A glob of a name, a path or a module's name. A Python package's name covers "
                             "all that lies in it")}),
      waivers_field(
          W::Kind::call, "Calls into ROCm's libraries to leave out",
          {subject("library", "A glob of the call's name, such as `miopen`, or of its library's name",
                   scalar<std::string>(parse_call)),
           field("gpu", &W::gpu, text(),
                 "Leave the call out only for this target or family. The default is all GPUs")}),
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

// A program may print a secret line by line, or with its quotes, tabs and backslashes escaped. So each part
// between such characters is replaced too. A part of under four characters is left alone, since replacing it
// would only garble the text.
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
                "The level to verify up to. The default is the highest that the machine can reach"),
          field("timeout", &V::timeout, duration(),
                "How long each probe or test may take. The default is `5m` for a probe and `30m` for a test"),
          needing_variables(runs_tests, field("launcher", &V::launcher, command_words(),
                                              "A command through which the probes and tests are started, "
                                              "such as an emulator or a container")),
          field("tests", &V::tests, list_of(test(runs_tests)),
                "Your own tests, which run in an environment where the package is installed"),
          field("pass_env", &V::pass_env, names(),
                "Globs of further environment variables to pass on to the probes and tests. LD_LIBRARY_PATH "
                "and PYTHONPATH are never passed this way"),
          field("baseline", &V::baseline, path(), "A folder of earlier evidence to compare metrics with"),
          field("slurm", &V::slurm, map_of(command_words()),
                "For each GPU, the options that `verify --slurm` gives to srun"),
          field("runners", &V::runners, map_of(texts()), "For each GPU, the labels of its CI runner"),
      });
  append(fields, waiver_fields());
  return record<Config>(fields, complete_tests);
}

Type<std::vector<ChannelConfig>> channels_type() {
  using C = ChannelConfig;
  const Type<std::map<std::string, C>> by_name = map_of(record<C>({
      required(field("url", &C::url, url_or_folder(),
                     "The channel's address, which is `s3://bucket/prefix` or a folder")),
      field("require", &C::require, choice<Level>(level_names),
            "The level that a package must have passed. The default is `gpu`"),
      field("accept_emulated", &C::accept_emulated, boolean(),
            "Count a pass on an emulated GPU. The default is `false`"),
      field("every_family_member", &C::every_family_member, boolean(),
            "Require a family to pass on each of its members, rather than on one. The default is `false`"),
      field("max_growth", &C::max_growth, scalar<std::optional<double>>(parse_share, {.title = "percentage"}),
            "Hold back a package that grew by more than this since the previous release, such as `10%`"),
      field("keep_gpus", &C::keep_gpus, boolean(),
            "Hold back a release that lacks a GPU that the previous one had. The default is `true`"),
      field("public_url", &C::public_url, url_type({"https", "http", "s3", "file"}),
            "The address that the channel's front page gives to users. It starts with https://, http://, "
            "s3:// or file://"),
      field("conda_shards", &C::conda_shards, boolean(),
            "Start conda's sharded index if the bucket answers a request for a missing key with \"access "
            "denied\". The default is `true`"),
      field("acl", &C::acl, canned_acl(),
            "The canned ACL of each upload to a bucket. The channel keeps this setting until `none` ends it"),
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
