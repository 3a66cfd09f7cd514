#include "core/store/aws_settings.h"

#include <fmt/core.h>

#include <map>

#include "base/dates.h"
#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/values.h"
#include "formats/json.h"

namespace rockpack {
namespace {

// A profile's settings by key. A nested one, such as `addressing_style` indented under `s3 =`, has the key
// `s3.addressing_style`.
using Profile = std::map<std::string, std::string>;

// A value that was pasted into a CI system often ends in a newline, or has kept its quotes.
std::string cleaned(std::string_view value) {
  value = trim(value);
  const bool is_quoted =
      value.size() > 1 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return std::string(is_quoted ? value.substr(1, value.size() - 2) : value);
}

std::string first_set(std::initializer_list<std::string> choices) {
  for (const std::string& choice : choices) {
    if (std::string value = cleaned(choice); !value.empty()) return value;
  }
  return "";
}

fs::path settings_file(const char* variable, const char* name) {
  const std::string file = first_set({environment_variable(variable), std::string("~/.aws/") + name});
  return file.starts_with("~/") ? environment_variable("HOME") + file.substr(1) : file;
}

// Adds the settings of one section of an INI file to `profile`. Returns whether the file has that section.
bool read_section(const fs::path& file, const std::string& heading, Profile& profile) {
  std::error_code unreadable;
  if (!fs::exists(file, unreadable)) return false;
  bool found = false;
  bool inside = false;
  std::string parent;
  for (const std::string& raw : split(replace_all(read_file(file), byte_order_mark, ""), "\n")) {
    const std::string_view line = trim(raw);
    const size_t equals = line.find_first_of("=:");
    if (line.starts_with('[')) {
      inside = join(split(line.substr(1, line.find(']') - 1), " \t\""), " ") == heading;
      found |= inside;
      parent.clear();
    } else if (inside && equals != std::string_view::npos && !line.starts_with('#') &&
               !line.starts_with(';')) {
      const std::string key = to_lower(trim(line.substr(0, equals)));
      const std::string_view value = trim(line.substr(equals + 1));
      if (raw[0] != ' ' && raw[0] != '\t') parent = value.empty() ? key + "." : "";
      profile[parent + key] = value;
    }
  }
  return found;
}

// A profile is [profile NAME] in the config file and [NAME] in the credentials file, which wins. The default
// profile may also be [default] in the config file, and need not exist.
Profile read_profile(const std::string& name) {
  const fs::path config = settings_file("AWS_CONFIG_FILE", "config");
  const fs::path credentials = settings_file("AWS_SHARED_CREDENTIALS_FILE", "credentials");
  Profile profile;
  bool found = name == "default";
  if (found) read_section(config, name, profile);
  found |= read_section(config, "profile " + name, profile);
  found |= read_section(credentials, name, profile);
  if (!found) {
    throw Error(Diagnostic{.message = fmt::format("there is no AWS profile '{}' in {} or {}", name,
                                                  config.string(), credentials.string()),
                           .help = "correct $AWS_PROFILE"},
                ExitCode::usage);
  }
  // A section of services overrides the profile's own endpoint.
  if (const auto services = profile.find("services"); services != profile.end()) {
    Profile section;
    if (!read_section(config, "services " + services->second, section)) {
      throw Error(fmt::format("the AWS profile '{}' names [services {}], which is not in {}", name,
                              services->second, config.string()),
                  ExitCode::usage);
    }
    if (!section["s3.endpoint_url"].empty()) profile["s3.endpoint_url"] = section["s3.endpoint_url"];
  }
  return profile;
}

std::string why_anonymous(const Profile& profile, const std::string& name) {
  for (const char* variable : {"AWS_SHARED_CREDENTIALS_FILE", "AWS_CONFIG_FILE"}) {
    std::error_code unreadable;
    if (const fs::path file = settings_file(variable, "");
        !cleaned(environment_variable(variable)).empty() && !fs::exists(file, unreadable))
      return fmt::format("${} names {}, which cannot be found", variable, file.string());
  }
  for (const char* variable : {"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
                               "AWS_CONTAINER_CREDENTIALS_FULL_URI"})
    if (!environment_variable(variable).empty())
      return fmt::format("rockpack does not use ${}; a credential_process can", variable);
  if (!profile.empty() || name != "default")
    return fmt::format("the profile '{}' has no aws_access_key_id", name);
  return "$AWS_ACCESS_KEY_ID is empty, and there is no profile 'default'";
}

void find_credentials(AwsSettings& settings, Profile& profile, const std::string& profile_name,
                      Reporter& reporter) {
  AwsCredentials& found = settings.credentials;
  found = {cleaned(take_secret("AWS_ACCESS_KEY_ID")), cleaned(take_secret("AWS_SECRET_ACCESS_KEY")),
           take_secret("AWS_SESSION_TOKEN")};
  if (found.access_key.empty() && found.secret_key.empty()) {
    if (profile.contains("role_arn") || profile.contains("sso_account_id")) {
      throw Error(
          Diagnostic{
              .message = fmt::format("the AWS profile '{}' uses a role or SSO, which rockpack leaves to "
                                     "the AWS CLI",
                                     profile_name),
              .help = "use a second profile with `credential_process = aws configure export-credentials "
                      "--profile " +
                      profile_name + "`"},
          ExitCode::usage);
    }
    found = {profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]};
    if (found.access_key.empty() && !profile["credential_process"].empty()) {
      settings.credential_process = profile["credential_process"];
      found = run_credential_process(settings.credential_process, reporter);
    }
  }
  for (std::string* value : {&found.access_key, &found.secret_key, &found.session_token})
    *value = cleaned(*value);
  if (found.access_key.empty() != found.secret_key.empty()) {
    throw Error(
        Diagnostic{.message = "the AWS credentials lack the access key or the secret key",
                   .help = "set both $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or both in the profile"},
        ExitCode::usage);
  }
}

}  // namespace

AwsCredentials run_credential_process(const std::string& command, Reporter& reporter) {
  const std::vector<std::string> words = split_command(command);
  const ProgramResult result =
      run_program({.arguments = words, .timeout = std::chrono::minutes(5), .shown_arguments = 1}, reporter);
  // Neither output is ever quoted, since either may hold a secret.
  const auto failure = [&](const std::string& what) {
    return Error(Diagnostic{.message = fmt::format("the credential_process {} {}", words[0], what),
                            .help = "run it by hand to see its output"});
  };
  if (!result.succeeded()) throw failure(describe_ending(result));
  try {
    const Json reply = Json::parse(result.output);
    const auto optional_text = [&](const char* key) {
      return reply.contains(key) && !reply[key].is_null() ? reply[key].get<std::string>() : "";
    };
    if (reply.at("Version") != 1) throw failure("answers in a version other than 1");
    return {reply.at("AccessKeyId"), reply.at("SecretAccessKey"), optional_text("SessionToken"),
            parse_time(optional_text("Expiration"))};
  } catch (const Json::exception&) {
    throw failure("did not print JSON with Version, AccessKeyId and SecretAccessKey");
  }
}

bool is_region_name(const std::string& text) {
  return !text.empty() && !matches_glob("*[!A-Za-z0-9._-]*", text);
}

AwsSettings read_aws_settings(Reporter& reporter) {
  take_known_secrets();
  const auto variable = environment_variable;
  const std::string name = first_set({variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"), "default"});
  const Profile written = read_profile(name);
  // Looking a key up adds it to the map, so why_anonymous() gets the untouched copy.
  Profile profile = written;
  AwsSettings settings{
      .region =
          first_set({variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"), profile["region"], "us-east-1"}),
      .endpoint = first_set({variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"),
                             profile["s3.endpoint_url"], profile["endpoint_url"]}),
      .addressing = first_set({variable("AWS_S3_ADDRESSING_STYLE"), profile["s3.addressing_style"], "auto"}),
      .ca_bundle = first_set({variable("AWS_CA_BUNDLE"), profile["ca_bundle"]})};
  if (settings.addressing != "path" && settings.addressing != "virtual" && settings.addressing != "auto") {
    throw Error(fmt::format("the S3 addressing style is '{}', and must be path, virtual or auto",
                            settings.addressing),
                ExitCode::usage);
  }
  if (!is_region_name(settings.region))
    throw Error(fmt::format("the AWS region is '{}', which is no region's name", settings.region),
                ExitCode::usage);
  while (settings.endpoint.ends_with('/')) settings.endpoint.pop_back();
  const bool is_web = settings.endpoint.starts_with("https://") || settings.endpoint.starts_with("http://");
  if (!settings.endpoint.empty() && (!is_web || settings.endpoint.find('@') != std::string::npos))
    throw Error("the S3 endpoint must look like https://HOST or http://HOST:PORT", ExitCode::usage);
  find_credentials(settings, profile, name, reporter);
  if (settings.credentials.access_key.empty())
    reporter.status("S3 is used without credentials: " + why_anonymous(written, name));
  return settings;
}

std::string bucket_url(const AwsSettings& settings, const std::string& bucket) {
  const bool is_amazon = settings.endpoint.empty();
  std::string url = is_amazon ? fmt::format("https://s3.{}.amazonaws.com{}", settings.region,
                                            settings.region.starts_with("cn-") ? ".cn" : "")
                              : settings.endpoint;
  // Amazon's wildcard certificate does not cover a host name that has a bucket with a dot in it.
  const bool suits_host = is_amazon && bucket.find('.') == std::string::npos;
  if (settings.addressing == "virtual" || (settings.addressing == "auto" && suits_host))
    return url.insert(url.find("://") + 3, bucket + ".");
  return url + "/" + bucket;
}

}  // namespace rockpack
