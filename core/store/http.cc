#include "core/store/http.h"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <random>
#include <thread>
#include <utility>

#include "base/interrupt.h"
#include "base/own_version.h"
#include "base/process.h"
#include "base/text.h"

namespace rockpack {
namespace {

using Clock = std::chrono::steady_clock;

constexpr long buffer_size = 512L << 10;

unsigned positive_setting(const char* variable, unsigned otherwise) {
  const std::string text(trim(environment_variable(variable)));
  if (text.empty()) return otherwise;
  unsigned value = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value == 0)
    throw Error(fmt::format("${} is '{}', and must be a whole number above 0", variable, text),
                ExitCode::usage);
  return value;
}

// A bundled libcurl knows only where the build machine's distribution keeps its certificates, so the usual
// places are tried here.
fs::path find_ca_bundle() {
  for (const char* variable : {"AWS_CA_BUNDLE", "SSL_CERT_FILE"}) {
    if (std::string file(trim(environment_variable(variable))); !file.empty()) return file;
  }
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (fs::exists(file)) return file;
  }
  return {};
}

// Each thread reuses one handle, so that its connections stay open between requests.
CURL* fresh_handle() {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  thread_local const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                                curl_easy_cleanup);
  if (started != CURLE_OK || !handle) throw Error("libcurl cannot start");
  curl_easy_reset(handle.get());
  return handle.get();
}

class Exchange {
 public:
  explicit Exchange(const HttpRequest& request) : request_(request) {
    set_connection();
    set_request();
    set_callbacks();
  }

  HttpReply perform() {
    if (request_.sink.restart) request_.sink.restart();
    const CURLcode code = curl_easy_perform(handle_);
    if (thrown_) std::rethrow_exception(thrown_);
    throw_if_interrupted();
    if (code != CURLE_OK) return broken_off(code);
    reply_.status = status();
    reply_.transient = std::ranges::count(std::array{408, 429, 500, 502, 503, 504}, reply_.status) != 0;
    return std::move(reply_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode code = curl_easy_setopt(handle_, option, value);
    if (code != CURLE_OK) throw Error(fmt::format("libcurl refuses an option: {}", curl_easy_strerror(code)));
  }

  void set_connection() {
    set(CURLOPT_URL, request_.url.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    // A redirect may not lead from HTTPS to plain HTTP.
    set(CURLOPT_REDIR_PROTOCOLS_STR, request_.url.starts_with("https:") ? "https" : "http,https");
    set(CURLOPT_FOLLOWLOCATION, request_.follow_redirects ? 1L : 0L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, message_.data());
    set(CURLOPT_UPLOAD_BUFFERSIZE, buffer_size);
    set(CURLOPT_USERAGENT, fmt::format("rockpack/{}", rockpack_version()).c_str());
    const fs::path bundle = request_.ca_bundle.empty() ? find_ca_bundle() : request_.ca_bundle;
    if (!bundle.empty()) {
      set(CURLOPT_CAINFO, bundle.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
  }

  void set_request() {
    if (request_.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request_.method != "GET") {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
      set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    }
    if (!request_.user.empty()) {
      set(CURLOPT_USERNAME, request_.user.c_str());
      set(CURLOPT_PASSWORD, request_.password.c_str());
    }
    for (const std::string& header : request_.headers)
      headers_.reset(curl_slist_append(headers_.release(), header.c_str()));
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void set_callbacks() {
    for (const CURLoption option :
         {CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA})
      set(option, this);
    set(CURLOPT_READFUNCTION, &call<&Exchange::give_body, CURL_READFUNC_ABORT>);
    set(CURLOPT_WRITEFUNCTION, &call<&Exchange::take_body, 0>);
    set(CURLOPT_HEADERFUNCTION, &call<&Exchange::take_header, 0>);
    set(CURLOPT_SEEKFUNCTION, &seek);
    set(CURLOPT_XFERINFOFUNCTION, &watch);
    set(CURLOPT_NOPROGRESS, 0L);
  }

  // Wraps a method as a libcurl callback. No exception may pass through libcurl's C code, so one is stored
  // here and thrown again by perform().
  template <size_t (Exchange::*method)(std::span<char>), size_t on_failure>
  static size_t call(char* data, size_t size, size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      return (exchange.*method)({data, size * count});
    } catch (...) {
      exchange.thrown_ = std::current_exception();
      return on_failure;
    }
  }

  size_t give_body(std::span<char> out) {
    const size_t size = std::min<uint64_t>(out.size(), request_.body.size() - sent_);
    request_.body.read(sent_, out.first(size));
    sent_ += size;
    return size;
  }

  size_t take_body(std::span<char> bytes) {
    if (request_.sink.append && status() == 200) {
      request_.sink.append({bytes.data(), bytes.size()});
    } else {
      require_small_page(request_.url, reply_.body.size() + bytes.size());
      reply_.body.append(bytes.data(), bytes.size());
    }
    return bytes.size();
  }

  size_t take_header(std::span<char> bytes) {
    const std::string_view line(bytes.data(), bytes.size());
    if (const size_t colon = line.find(':'); colon != std::string_view::npos)
      reply_.headers[to_lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    return bytes.size();
  }

  static int seek(void* self, curl_off_t offset, int /*origin*/) {
    static_cast<Exchange*>(self)->sent_ = offset;
    return CURL_SEEKFUNC_OK;
  }

  // Aborts the transfer on an interrupt, or when no byte has moved for $ROCKPACK_STALL_TIMEOUT seconds. There
  // is no limit on the total time, since a package may run to gigabytes.
  static int watch(void* self, curl_off_t /*to_receive*/, curl_off_t received, curl_off_t /*to_send*/,
                   curl_off_t sent) {
    auto& exchange = *static_cast<Exchange*>(self);
    if (std::exchange(exchange.moved_, received + sent) != received + sent)
      exchange.last_moved_ = Clock::now();
    return pending_interrupt() != 0 || Clock::now() - exchange.last_moved_ > exchange.patience_ ? 1 : 0;
  }

  long status() const {
    long code = 0;
    curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &code);
    return code;
  }

  HttpReply broken_off(CURLcode code) const {
    const std::string fault = message_[0] != '\0' ? message_.data() : curl_easy_strerror(code);
    switch (code) {
      case CURLE_ABORTED_BY_CALLBACK:
        return {.fault = fmt::format("the transfer stalled for {} s", patience_.count()),
                .help = "run it again; $ROCKPACK_STALL_TIMEOUT sets the seconds to wait",
                .transient = true};
      case CURLE_PEER_FAILED_VERIFICATION:
      case CURLE_SSL_CACERT_BADFILE:
        return {.fault = fault,
                .help =
                    "if the server has a private authority, name its certificate in $AWS_CA_BUNDLE or "
                    "$SSL_CERT_FILE"};
      case CURLE_URL_MALFORMAT:
      case CURLE_UNSUPPORTED_PROTOCOL:
      case CURLE_TOO_MANY_REDIRECTS:
        return {.fault = fault, .help = "check the address"};
      default:
        return {
            .fault = fault, .help = "check the address and the network, and run it again", .transient = true};
    }
  }

  const HttpRequest& request_;
  CURL* handle_ = fresh_handle();
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::array<char, CURL_ERROR_SIZE> message_{};
  HttpReply reply_;
  std::exception_ptr thrown_;
  uint64_t sent_ = 0;
  curl_off_t moved_ = 0;
  Clock::time_point last_moved_ = Clock::now();
  std::chrono::seconds patience_{positive_setting("ROCKPACK_STALL_TIMEOUT", 60)};
};

}  // namespace

std::string HttpReply::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

void require_small_page(const std::string& url, uint64_t size) {
  if (size > uint64_t{1} << 30) throw Error(url + " is larger than 1 GiB");
}

HttpReply send(const HttpRequest& request) { return Exchange(request).perform(); }

HttpReply with_retries(const std::function<HttpReply()>& attempt) {
  const unsigned most = positive_setting("AWS_MAX_ATTEMPTS", 8);
  for (unsigned attempts = 1;; ++attempts) {
    HttpReply reply = attempt();
    reply.attempts = attempts;
    if (!reply.transient || attempts == most) return reply;
    back_off(attempts, 20);
  }
}

void back_off(unsigned failures, double longest_seconds) {
  std::random_device random;
  const double bound = std::min(0.05 * std::exp2(failures), longest_seconds);
  const std::chrono::duration<double> wait(std::uniform_real_distribution(0.0, bound)(random));
  for (const auto start = Clock::now(); Clock::now() - start < wait;) {
    throw_if_interrupted();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

Diagnostic describe_failure(const std::string& action, const HttpReply& reply) {
  const std::string cause = reply.fault.empty() ? fmt::format("HTTP {}", reply.status) : reply.fault;
  Diagnostic diagnostic{.message = action + ": " + cause, .help = reply.help};
  if (reply.attempts > 1) diagnostic.notes.push_back(fmt::format("it was tried {} times", reply.attempts));
  if (reply.transient && reply.help.empty()) diagnostic.help = "the server is in trouble; run it again later";
  return diagnostic;
}

}  // namespace rockpack
