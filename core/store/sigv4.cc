#include "core/store/sigv4.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>

#include "base/dates.h"
#include "base/digest.h"
#include "base/text.h"

namespace rockpack {
namespace {

std::string hmac(const std::string& key, const std::string& message) {
  std::array<unsigned char, 32> code{};
  if (EVP_Q_mac(nullptr, "HMAC", nullptr, "SHA256", nullptr, key.data(), key.size(),
                reinterpret_cast<const unsigned char*>(message.data()), message.size(), code.data(),
                code.size(), nullptr) == nullptr)
    throw Error("OpenSSL cannot sign a request");
  return {code.begin(), code.end()};
}

}  // namespace

void sign_request(HttpRequest& request, const std::string& body_sha256, const AwsCredentials& credentials,
                  const std::string& region, time_t now) {
  const std::string& url = request.url;
  const size_t host = url.find("://") + 3;
  const size_t path = url.find('/', host);
  const size_t query = url.find('?', path);
  const std::string stamp = replace_all(replace_all(format_time(now), "-", ""), ":", "");
  request.headers.insert(request.headers.end(),
                         {"Host: " + url.substr(host, path - host), "x-amz-content-sha256: " + body_sha256,
                          "x-amz-date: " + stamp});
  if (!credentials.session_token.empty())
    request.headers.push_back("x-amz-security-token: " + credentials.session_token);

  std::map<std::string, std::string> headers;
  for (const std::string& header : request.headers) {
    const size_t colon = header.find(':');
    headers[to_lower(header.substr(0, colon))] = join(split(header.substr(colon + 1), " "), " ");
  }
  std::vector<std::string> names;
  std::string lines;
  for (const auto& [name, value] : headers) {
    names.push_back(name);
    lines += fmt::format("{}:{}\n", name, value);
  }
  const std::string canonical_request =
      join({request.method, url.substr(path, query - path),
            query == std::string::npos ? "" : url.substr(query + 1), lines, join(names, ";"), body_sha256},
           "\n");

  const std::vector<std::string> scope{stamp.substr(0, 8), region, "s3", "aws4_request"};
  std::string key = "AWS4" + credentials.secret_key;
  for (const std::string& part : scope) key = hmac(key, part);
  const std::string signature =
      hmac(key, join({"AWS4-HMAC-SHA256", stamp, join(scope, "/"), to_hex(sha256(canonical_request))}, "\n"));
  request.headers.push_back(
      fmt::format("Authorization: AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                  credentials.access_key, join(scope, "/"), join(names, ";"), to_hex(signature)));
}

}  // namespace rockpack
