#include "core/store/s3_client.h"

#include <fmt/core.h>

#include "base/digest.h"
#include "base/text.h"
#include "core/store/sigv4.h"

namespace rockpack {
namespace {

constexpr time_t renewal_margin_seconds = 60;

std::string likely_mend(const std::string& code, long status) {
  static const std::map<std::string, std::string> fixes = {
      {"NoSuchBucket", "create the bucket, or correct its name or $AWS_ENDPOINT_URL"},
      {"NoSuchKey", "the channel lacks a file that it lists; publish that package again"},
      {"InvalidAccessKeyId", "check $AWS_ACCESS_KEY_ID or the profile, and $AWS_ENDPOINT_URL"},
      {"SignatureDoesNotMatch", "check $AWS_SECRET_ACCESS_KEY or the profile's secret key"},
      {"ExpiredToken", "renew the session, or use a credential_process, which rockpack runs again as needed"},
      {"InvalidToken", "check that $AWS_SESSION_TOKEN belongs to this access key"},
      {"InvalidTokenId", "check that $AWS_SESSION_TOKEN belongs to this access key"},
      {"RequestTimeTooSkewed", "set this machine's clock"},
      {"AuthorizationHeaderMalformed", "set $AWS_REGION to the bucket's region"},
      {"PermanentRedirect", "set $AWS_REGION to the bucket's region"},
      {"BadDigest", "the file changed on disk or on the way; run it again"},
      {"XAmzContentChecksumMismatch", "the file changed on disk or on the way; run it again"},
      {"XAmzContentSHA256Mismatch", "the file changed on disk or on the way; run it again"},
      {"AccessControlListNotSupported",
       "this bucket takes no ACLs: give the channel `acl: none` in the config"},
      {"NotImplemented", "the server must support conditional writes and CRC32 checksums"},
  };
  if (const auto found = fixes.find(code); found != fixes.end()) return found->second;
  if (status == 403)
    return "check the credentials; they need s3:GetObject, s3:PutObject and s3:ListBucket, without which a "
           "missing key is refused too; to prune, s3:DeleteObject; with an ACL, s3:PutObjectAcl; with "
           "SSE-KMS, kms:Decrypt and "
           "kms:GenerateDataKey";
  return "";
}

bool has_root(const std::string& xml, const std::string& name) {
  pugi::xml_document document;
  return document.load_buffer(xml.data(), xml.size()) && document.document_element().name() == name;
}

}  // namespace

std::string xml_text(const std::string& xml, const char* path) {
  pugi::xml_document document;
  document.load_buffer(xml.data(), xml.size());
  return document.first_element_by_path(path).child_value();
}

S3Client::S3Client(AwsSettings settings, std::string bucket, Reporter& reporter)
    : bucket_(std::move(bucket)),
      reporter_(reporter),
      is_anonymous_(settings.credentials.access_key.empty()),
      settings_(std::move(settings)) {}

AwsSettings S3Client::current_settings() const {
  const std::lock_guard lock(mutex_);
  return settings_;
}

AwsCredentials S3Client::current_credentials() const {
  const std::lock_guard lock(mutex_);
  AwsCredentials& credentials = settings_.credentials;
  if (credentials.expiry && *credentials.expiry - renewal_margin_seconds < std::time(nullptr))
    credentials = run_credential_process(settings_.credential_process, reporter_);
  return credentials;
}

// If a refusal says that the bucket is in another region than `used`, switches to that region for all later
// requests and returns true.
bool S3Client::follow_region(const HttpReply& reply, const std::string& used) const {
  if (reply.status != 301 && reply.status != 307 && reply.status != 400) return false;
  std::string region = reply.header("x-amz-bucket-region");
  if (region.empty()) region = xml_text(reply.body, "Error/Region");
  if (region == used || !is_region_name(region)) return false;
  const std::lock_guard lock(mutex_);
  settings_.region = region;
  reporter_.detail(fmt::format("the bucket {} is in {}", bucket_, region));
  return true;
}

HttpReply S3Client::attempt(const S3Request& request, const std::string& body_sha256) const {
  const AwsSettings settings = current_settings();
  HttpRequest http{.method = request.method,
                   .url = bucket_url(settings, bucket_) + "/" + percent_encode(request.key, "/"),
                   .headers = request.headers,
                   .body = request.body,
                   .ca_bundle = settings.ca_bundle,
                   .sink = request.sink};
  const bool makes_object = request.method == "PUT"
                                ? request.query.empty()
                                : request.method == "POST" && request.query.contains("uploads");
  if (makes_object && !acl_.empty()) http.headers.push_back("x-amz-acl: " + acl_);
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    http.url += separator + name + "=" + percent_encode(value);
    separator = '&';
  }
  if (!is_anonymous_ && !request.is_anonymous)
    sign_request(http, body_sha256, current_credentials(), settings.region, std::time(nullptr));

  HttpReply reply = send(http);
  // For a slow operation, such as a copy, S3 sends the status 200 before it knows the outcome. Only the body
  // shows whether it succeeded.
  if (reply.succeeded() && !request.result.empty() && !has_root(reply.body, request.result)) {
    reply.status = 500;
    reply.fault = "the reply is not a whole " + request.result;
    reply.transient = true;
  }
  if (reply.status == 400 && xml_text(reply.body, "Error/Code") == "RequestTimeout") reply.transient = true;
  return reply;
}

HttpReply S3Client::call(const S3Request& request) const {
  const std::string digest = request.body_sha256.empty() ? to_hex(sha256(request.body)) : request.body_sha256;
  const auto send_with_retries = [&] { return with_retries([&] { return attempt(request, digest); }); };
  const std::string region = current_settings().region;
  const HttpReply reply = send_with_retries();
  return follow_region(reply, region) ? send_with_retries() : reply;
}

HttpReply S3Client::list(S3Request request, const char* item,
                         const std::map<std::string, const char*>& markers,
                         const std::function<void(const pugi::xml_node&)>& visit) const {
  while (true) {
    HttpReply reply = call(request);
    if (!reply.succeeded()) return reply;
    pugi::xml_document document;
    document.load_buffer(reply.body.data(), reply.body.size());
    const pugi::xml_node page = document.document_element();
    for (const pugi::xml_node each : page.children(item)) visit(each);
    const auto asked = request.query;
    for (const auto& [parameter, element] : markers) request.query[parameter] = page.child_value(element);
    if (!page.child("IsTruncated").text().as_bool() || request.query == asked) return reply;
  }
}

void S3Client::fail(const std::string& verb, const std::string& key, const HttpReply& reply) const {
  HttpReply explained = reply;
  const std::string code = xml_text(reply.body, "Error/Code");
  if (!code.empty()) explained.fault = fmt::format("{} ({})", code, xml_text(reply.body, "Error/Message"));
  const std::string region = reply.header("x-amz-bucket-region");
  if (!region.empty() && (reply.status == 301 || reply.status == 307)) {
    explained.help = fmt::format("the bucket is in {}, which $AWS_ENDPOINT_URL does not serve", region);
  } else if (reply.status == 403 && is_anonymous_) {
    explained.help =
        "no credentials were found: set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or $AWS_PROFILE";
  } else if (reply.help.empty()) {
    explained.help = likely_mend(code, reply.status);
  }
  Diagnostic diagnostic =
      describe_failure(fmt::format("cannot {} s3://{}/{}", verb, bucket_, key), explained);
  diagnostic.notes.push_back("the bucket's address is " + bucket_address());
  throw Error(diagnostic);
}

}  // namespace rockpack
