// One HTTP exchange through libcurl, and the rule for trying it again.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/content.h"
#include "base/error.h"

namespace rockpack {

// Takes the body of a successful reply as it arrives.
struct BodySink {
  std::function<void()> restart;  // Called before each attempt, to discard what an earlier one received.
  std::function<void(std::string_view)> append;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;  // "Name: value"
  Content body;
  std::string user;
  std::string password;
  bool follow_redirects = false;
  fs::path ca_bundle;  // If empty: $AWS_CA_BUNDLE, $SSL_CERT_FILE or the system's bundle.
  BodySink sink;       // If empty, the reply holds the body.
};

struct HttpReply {
  long status = 0;                             // 0 if the exchange broke off.
  std::map<std::string, std::string> headers;  // By name in lower case.
  std::string body;
  std::string fault;  // Why it broke off.
  std::string help;   // What may fix that.
  // Whether trying again may help.
  bool transient = false;
  unsigned attempts = 1;

  bool succeeded() const { return status >= 200 && status < 300; }
  std::string header(const std::string& name) const;
};

// Throws, naming `url`, if a page or a reply is too large to be held in memory.
void require_small_page(const std::string& url, uint64_t size);

HttpReply send(const HttpRequest& request);

// Repeats `attempt` while its reply is transient, up to $AWS_MAX_ATTEMPTS times.
HttpReply with_retries(const std::function<HttpReply()>& attempt);

// Sleeps for a random time, whose bound doubles with each failure up to `longest_seconds`.
void back_off(unsigned failures, double longest_seconds);

// "<action>: <cause>", for a reply that broke off or has an unwelcome status.
Diagnostic describe_failure(const std::string& action, const HttpReply& reply);

}  // namespace rockpack
