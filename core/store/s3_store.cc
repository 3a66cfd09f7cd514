// A channel in an S3 bucket. Every write is conditional: a package is created with If-None-Match, and a page
// is replaced with If-Match. So publishers need no lock, and a request can always be sent again.
#include <atomic>

#include "base/dates.h"
#include "base/digest.h"
#include "base/text.h"
#include "core/store/s3_client.h"
#include "core/store/s3_multipart.h"
#include "core/store/store.h"

namespace rockpack {
namespace {

// Each lost race means that another publisher's write succeeded. So this limit is also the number of
// publishers that can safely work on one page at once.
constexpr unsigned most_lost_races = 200;

// Without a max-age, micromamba keeps a page for an hour.
constexpr const char* always_ask = "Cache-Control: no-cache, max-age=0";

bool is_missing(const HttpReply& reply) {
  return reply.status == 404 && xml_text(reply.body, "Error/Code") != "NoSuchBucket";
}

// Each PUT gets a Content-MD5, because a bucket with Object Lock refuses one without a checksum.
S3Request put_request(std::string key, std::vector<std::string> headers, const Content& body) {
  headers.push_back("Content-MD5: " + to_base64(md5(body)));
  return {.method = "PUT", .key = std::move(key), .headers = std::move(headers), .body = body};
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

  std::string public_url() const override {
    std::string address = client_.bucket_address() + "/" + percent_encode(prefix_, "/");
    address.pop_back();
    return address;
  }

  bool is_bucket() const override { return true; }

  // S3 answers 404 for a missing key only to those who may list the bucket, and 403 to anyone else. So this
  // tries to list the bucket anonymously, as an installer would reach it.
  bool hides_missing_keys() const override {
    const HttpReply reply = client_.call(
        {.query = {{"list-type", "2"}, {"max-keys", "1"}, {"prefix", prefix_}}, .is_anonymous = true});
    return reply.status == 403;
  }

  std::optional<std::string> read(const std::string& key) const override {
    HttpReply reply = get(key);
    return reply.succeeded() ? std::optional(std::move(reply.body)) : std::nullopt;
  }

  std::string receive(const std::string& key, const BodySink& sink) const override {
    const HttpReply reply = client_.call({.key = prefix_ + key, .sink = sink});
    if (!reply.succeeded()) client_.fail("read", prefix_ + key, reply);
    return reply.header("etag");
  }

  void use_acl(const std::string& acl) override { client_.use_acl(acl); }

  void check_writable() const override {
    if (!client_.is_anonymous()) return;
    throw Error(Diagnostic{.message = "there are no credentials for " + url(""),
                           .notes = {"rockpack does not ask instance or container metadata for them"},
                           .help = "set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or $AWS_PROFILE"},
                ExitCode::usage);
  }

  bool has(const std::string& key) const override { return head(key).has_value(); }

  std::optional<std::string> digest_of(const std::string& key) const override {
    const std::optional<HttpReply> reply = head(key);
    if (!reply) return std::nullopt;
    const std::string recorded = reply->header(digest_header);
    // An object with no recorded digest was put there by another tool, and has to be read to be hashed.
    return recorded.empty() ? fetch(key, UINT64_MAX, {}).sha256 : recorded;
  }

  bool create(const std::string& key, const HashedFile& file) const override {
    require_conditions();
    if (file.part_crcs.size() > 1) return upload_in_parts(client_, prefix_ + key, file);
    S3Request request = put_request(prefix_ + key, package_headers(file.sha256), file.content);
    request.body_sha256 = file.sha256;
    request.headers.emplace_back("If-None-Match: *");
    return put_on_condition(request);
  }

  // Even a small file is copied as a multipart upload of one part, because servers that honour If-None-Match
  // elsewhere may ignore it on CopyObject.
  bool copy(const std::string& key, const Store& source, const Fetched& original) const override {
    const auto* other = dynamic_cast<const S3Store*>(&source);
    if (other == nullptr) return Store::copy(key, source, original);
    require_conditions();
    const std::optional<bool> copied = copy_in_parts(
        client_, prefix_ + key, other->client_.bucket() + "/" + other->prefix_ + original.key, original);
    return copied ? *copied : Store::copy(key, source, original);
  }

  void update(const IndexPage& page) const override {
    // At the bucket's root, the empty key is the address of the bucket's own list of keys.
    if (prefix_.empty() && page.key.empty()) return;
    std::string refused;
    for (unsigned lost = 1;; ++lost) {
      const HttpReply current = get(page.key);
      const bool exists = current.succeeded();
      const std::string merged = page.merge(exists ? std::optional(current.body) : std::nullopt);
      if (exists && merged == current.body) return;
      require_conditions();
      // If the last write was refused though the ETag is still the same, no race was lost. The server must
      // object to the quotes around the ETag, as Ceph does, so the other spelling is tried.
      const std::string etag = current.header("etag");
      if (exists && etag == refused) quotes_etags_ = !quotes_etags_;
      const std::string condition =
          exists ? "If-Match: " + (quotes_etags_ ? etag : replace_all(etag, "\"", "")) : "If-None-Match: *";
      const HttpReply reply = client_.call(
          put_request(prefix_ + page.key, {"Content-Type: " + page.content_type, always_ask, condition},
                      Content::of_bytes(merged)));
      if (reply.succeeded()) return;
      const bool raced = reply.status == 412 || reply.status == 409 || (exists && is_missing(reply));
      if (!raced || lost == most_lost_races) client_.fail("write", prefix_ + page.key, reply);
      refused = reply.status == 412 ? etag : "";
      back_off(lost, 1);
    }
  }

  std::vector<StoredFile> list() const override {
    return read_list({.query = {{"list-type", "2"}, {"prefix", prefix_}}, .result = "ListBucketResult"},
                     "Contents", {{"continuation-token", "NextContinuationToken"}});
  }

  // MinIO finds no uploads when it is given a prefix, so all of the bucket's are listed and then filtered.
  std::vector<StoredFile> unfinished_uploads() const override {
    return read_list({.query = {{"uploads", ""}}, .result = "ListMultipartUploadsResult"}, "Upload",
                     {{"key-marker", "NextKeyMarker"}, {"upload-id-marker", "NextUploadIdMarker"}});
  }

  void remove(const StoredFile& file) const override {
    S3Request request{.method = "DELETE", .key = prefix_ + file.key};
    if (!file.upload_id.empty()) request.query["uploadId"] = file.upload_id;
    const HttpReply reply = client_.call(request);
    if (!reply.succeeded() && !is_missing(reply)) client_.fail("delete", request.key, reply);
  }

 private:
  // None if there is no such key.
  std::optional<HttpReply> head(const std::string& key) const {
    HttpReply reply = client_.call({.method = "HEAD", .key = prefix_ + key});
    if (is_missing(reply)) return std::nullopt;
    if (reply.succeeded()) return reply;
    // The reply to a HEAD has no body, so a GET is needed to learn the cause.
    if (!reply.transient && reply.status != 0) get(key, {"Range: bytes=0-0"});
    client_.fail("read", prefix_ + key, reply);
  }

  std::vector<StoredFile> read_list(const S3Request& request, const char* item,
                                    const std::map<std::string, const char*>& markers) const {
    std::vector<StoredFile> files;
    const HttpReply reply = client_.list(request, item, markers, [&](const pugi::xml_node& each) {
      const std::string key = each.child_value("Key");
      const char* time = each.child_value(each.child("UploadId").empty() ? "LastModified" : "Initiated");
      if (key.starts_with(prefix_))
        files.push_back({key.substr(prefix_.size()), parse_time(time).value_or(std::time(nullptr)),
                         each.child_value("UploadId")});
    });
    if (!reply.succeeded()) client_.fail("list", prefix_, reply);
    return files;
  }

  // Some servers, such as GCS, accept a write whatever its condition, and publishers would then undo each
  // other's work. So before the first real write, this makes writes to a probe key that have to be refused.
  void require_conditions() const {
    if (honours_conditions_) return;
    const auto is_taken = [&](const std::string& condition) {
      return put_on_condition(put_request(prefix_ + ".rockpack.probe", {condition},
                                          Content::of_bytes("It tests conditional writes.\n")));
    };
    const std::string if_new = "If-None-Match: *";
    const bool was_new = is_taken(if_new);
    const bool replaces = was_new && is_taken(if_new);
    if (replaces || is_taken("If-Match: \"" + std::string(32, '0') + "\"")) {
      throw Error(Diagnostic{
          .message = "the server of " + url("") + " ignores " + (replaces ? "If-None-Match" : "If-Match") +
                     " on writes",
          .notes = {"without conditional writes, a publisher could replace a package or lose another's index "
                    "entries"},
          .help = "use a server that has them, or publish to a folder and serve that"});
    }
    honours_conditions_ = true;
  }

  // Returns a success, or a reply that says that there is no such key. Throws on any other.
  HttpReply get(const std::string& key, std::vector<std::string> headers = {}) const {
    HttpReply reply = client_.call({.key = prefix_ + key, .headers = std::move(headers)});
    if (!reply.succeeded() && !is_missing(reply)) client_.fail("read", prefix_ + key, reply);
    return reply;
  }

  // Returns whether the condition held. A 409 says that another write to the key is under way.
  bool put_on_condition(const S3Request& request) const {
    for (unsigned lost = 1;; ++lost) {
      const HttpReply reply = client_.call(request);
      if (reply.succeeded() || reply.status == 412) return reply.succeeded();
      if (reply.status != 409 || lost == most_lost_races) client_.fail("write", request.key, reply);
      back_off(lost, 1);
    }
  }

  S3Client client_;
  std::string prefix_;  // Empty, or ends in a slash.
  mutable std::atomic<bool> honours_conditions_ = false;
  mutable std::atomic<bool> quotes_etags_ = true;
};

}  // namespace

std::shared_ptr<Store> open_s3_store(const std::string& url, Reporter& reporter) {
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
