// Signed requests to one bucket, with retries and with S3's errors explained.
#pragma once

#include <map>
#include <mutex>
#include <pugixml.hpp>

#include "core/store/aws_settings.h"
#include "core/store/http.h"

namespace rockpack {

struct S3Request {
  std::string method = "GET";
  std::string key;                           // Within the bucket.
  std::map<std::string, std::string> query;  // Sorted, as SigV4 wants it.
  std::vector<std::string> headers;
  Content body;
  std::string body_sha256;  // Hex, or UNSIGNED-PAYLOAD. If empty, the body is hashed for the request.
  std::string result;       // The root element of the XML in a successful reply, if one is expected.
  BodySink sink;
  bool is_anonymous = false;
};

class S3Client {
 public:
  S3Client(AwsSettings settings, std::string bucket, Reporter& reporter);

  const std::string& bucket() const { return bucket_; }
  std::string bucket_address() const { return bucket_url(current_settings(), bucket_); }
  Reporter& reporter() const { return reporter_; }
  bool is_anonymous() const { return is_anonymous_; }
  void use_acl(std::string acl) { acl_ = std::move(acl); }
  // Sends the request, with retries, and returns the last reply, which may be a refusal. S3 can report an
  // error in the body of a 200, and that is returned as a 500. Any thread may call this.
  HttpReply call(const S3Request& request) const;
  // Visits each `item` element of a list, page by page, and returns the last reply. `markers` maps each query
  // parameter that asks for the next page to the element of the reply that gives its value.
  HttpReply list(S3Request request, const char* item, const std::map<std::string, const char*>& markers,
                 const std::function<void(const pugi::xml_node&)>& visit) const;
  // Throws "cannot <verb> s3://bucket/key: <cause>", with the likely fix.
  [[noreturn]] void fail(const std::string& verb, const std::string& key, const HttpReply& reply) const;

 private:
  AwsSettings current_settings() const;
  AwsCredentials current_credentials() const;
  bool follow_region(const HttpReply& reply, const std::string& used) const;
  HttpReply attempt(const S3Request& request, const std::string& body_sha256) const;

  std::string bucket_;
  std::string acl_;  // The canned ACL for each object that it creates; empty for none.
  Reporter& reporter_;
  bool is_anonymous_;
  mutable std::mutex mutex_;
  // These change when the credentials are renewed, and when the bucket turns out to be in another region.
  mutable AwsSettings settings_;
};

// The text at a path such as "Error/Code", or "".
std::string xml_text(const std::string& xml, const char* path);

}  // namespace rockpack
