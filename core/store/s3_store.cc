// Every write is conditional, so publishers need no lock, and a request can always be sent again.
#include "base/text.h"
#include "core/store/download.h"
#include "core/store/s3_client.h"
#include "core/store/s3_multipart.h"
#include "core/store/store.h"

namespace rockpack {
namespace {

// A retry means that another publisher succeeded, so this is also the most that can work on one page at once.
constexpr unsigned most_lost_races = 200;

bool is_missing(const HttpReply& reply) {
  return reply.status == 404 && xml_text(reply.body, "Error/Code") != "NoSuchBucket";
}

class S3Store : public Store {
 public:
  S3Store(std::string bucket, std::string prefix, Reporter& reporter)
      : client_(read_aws_settings(reporter), std::move(bucket), reporter), prefix_(std::move(prefix)) {}

  std::string url(const std::string& key) const override {
    std::string address = "s3://" + client_.bucket() + "/" + prefix_ + key;
    if (key.empty()) address.pop_back();
    return address;
  }

  std::optional<std::string> read(const std::string& key) const override {
    HttpReply reply = get(key);
    return reply.succeeded() ? std::optional(std::move(reply.body)) : std::nullopt;
  }

  Fetched fetch(const std::string& key, uint64_t size_limit, const fs::path& save_as) const override {
    Download download(url(key), size_limit, save_as);
    const HttpReply reply = client_.call({.key = prefix_ + key, .sink = download.sink()});
    if (!reply.succeeded()) client_.fail("read", prefix_ + key, reply);
    return download.finish(key, reply.header("etag"));
  }

  void check_writable() const override {
    if (!client_.is_anonymous()) return;
    throw Error(Diagnostic{.message = "there are no credentials for " + url(""),
                           .notes = {"rockpack does not ask instance or container metadata for them"},
                           .help = "set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or $AWS_PROFILE"},
                ExitCode::usage);
  }

  std::optional<std::string> digest_of(const std::string& key) const override {
    const HttpReply reply = client_.call({.method = "HEAD", .key = prefix_ + key});
    if (is_missing(reply)) return std::nullopt;
    if (!reply.succeeded()) {
      // The reply to a HEAD has no body, so a GET is needed to learn the cause.
      if (!reply.transient && reply.status != 0) get(key, {"Range: bytes=0-0"});
      client_.fail("read", prefix_ + key, reply);
    }
    const std::string recorded = reply.header(digest_header);
    return recorded.empty() ? fetch(key, UINT64_MAX, {}).sha256 : recorded;  // Another tool put it there.
  }

  bool create(const std::string& key, const HashedFile& file) const override {
    if (file.part_crcs.size() > 1) return upload_in_parts(client_, prefix_ + key, file);
    S3Request request{.method = "PUT",
                      .key = prefix_ + key,
                      .headers = package_headers(file.sha256),
                      .body = file.content,
                      .body_sha256 = file.sha256};
    request.headers.emplace_back("If-None-Match: *");
    const HttpReply reply = with_race_retries(request);
    if (!reply.succeeded() && reply.status != 412) client_.fail("write", request.key, reply);
    return reply.succeeded();
  }

  // Even a small file is copied as a part: servers that honour If-None-Match elsewhere may ignore it on
  // CopyObject.
  bool copy(const std::string& key, const Store& source, const Fetched& original) const override {
    const auto* other = dynamic_cast<const S3Store*>(&source);
    if (other == nullptr) return Store::copy(key, source, original);
    return copy_in_parts(client_, prefix_ + key,
                         other->client_.bucket() + "/" + other->prefix_ + original.key, original);
  }

  void update(const IndexPage& page) const override {
    for (unsigned lost = 1;; ++lost) {
      const HttpReply current = get(page.key);
      const bool exists = current.succeeded();
      const std::string merged = page.merge(exists ? std::optional(current.body) : std::nullopt);
      if (exists && merged == current.body) return;
      const HttpReply reply =
          client_.call({.method = "PUT",
                        .key = prefix_ + page.key,
                        .headers = {"Content-Type: " + page.content_type, "Cache-Control: no-cache",
                                    exists ? "If-Match: " + current.header("etag") : "If-None-Match: *"},
                        .body = Content::of_bytes(merged)});
      if (reply.succeeded()) return;
      const bool raced = reply.status == 412 || reply.status == 409 || (exists && is_missing(reply));
      if (!raced || lost == most_lost_races) client_.fail("write", prefix_ + page.key, reply);
      back_off(lost, 1);
    }
  }

 private:
  // The reply is a success, or says that there is no such key.
  HttpReply get(const std::string& key, std::vector<std::string> headers = {}) const {
    HttpReply reply = client_.call({.key = prefix_ + key, .headers = std::move(headers)});
    if (!reply.succeeded() && !is_missing(reply)) client_.fail("read", prefix_ + key, reply);
    return reply;
  }

  // A 409 says that another write to the key is under way.
  HttpReply with_race_retries(const S3Request& request) const {
    for (unsigned lost = 1;; ++lost) {
      HttpReply reply = client_.call(request);
      if (reply.status != 409 || lost == most_lost_races) return reply;
      back_off(lost, 1);
    }
  }

  S3Client client_;
  std::string prefix_;  // Empty, or ends in a slash.
};

}  // namespace

std::shared_ptr<const Store> open_s3_store(const std::string& url, Reporter& reporter) {
  const std::vector<std::string> parts = split(url.substr(std::string_view("s3://").size()), "/");
  if (parts.empty() || percent_encode(parts[0]) != parts[0])
    throw Error("a bucket's address must look like s3://BUCKET or s3://BUCKET/PREFIX", ExitCode::usage);
  std::string prefix;
  for (size_t i = 1; i < parts.size(); ++i) {
    if (parts[i] == "." || parts[i] == "..") throw Error(url + " has . or .. in it", ExitCode::usage);
    prefix += parts[i] + "/";
  }
  return std::make_shared<S3Store>(parts[0], prefix, reporter);
}

}  // namespace rockpack
