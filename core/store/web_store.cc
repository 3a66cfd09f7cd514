// A read-only channel behind any web server. The server need not list folders, since the catalog names every
// file.
#include "base/text.h"
#include "core/store/store.h"

namespace rockpack {
namespace {

class WebStore : public Store {
 public:
  // A login in the address is taken out of it, so that url() never prints a password.
  explicit WebStore(std::string address) : base_(std::move(address)) {
    const size_t host = base_.find("://") + 3;
    const size_t at = base_.rfind('@', base_.find('/', host));
    if (at != std::string::npos) {
      const std::string login = base_.substr(host, at - host);
      const size_t colon = login.find(':');
      user_ = percent_decode(login.substr(0, colon));
      if (colon != std::string::npos) password_ = percent_decode(login.substr(colon + 1));
      base_.erase(host, at + 1 - host);
    }
    while (base_.ends_with('/')) base_.pop_back();
  }

  std::string url(const std::string& key) const override {
    return key.empty() ? base_ : base_ + "/" + percent_encode(key, "/");
  }

  std::optional<std::string> read(const std::string& key) const override {
    HttpReply reply = get(key, {});
    if (reply.status == 404) return std::nullopt;
    if (!reply.succeeded()) fail(key, reply);
    return std::move(reply.body);
  }

  bool has(const std::string& key) const override {
    const HttpReply reply = get(key, {}, "HEAD");
    if (reply.status != 404 && !reply.succeeded()) fail(key, reply);
    return reply.status != 404;
  }

  std::string receive(const std::string& key, const BodySink& sink) const override {
    if (const HttpReply reply = get(key, sink); !reply.succeeded()) fail(key, reply);
    return "";
  }

  void check_writable() const override { refuse_writing(); }
  std::optional<std::string> digest_of(const std::string& /*key*/) const override { refuse_writing(); }
  bool create(const std::string& /*key*/, const HashedFile& /*file*/) const override { refuse_writing(); }
  void update(const IndexPage& /*page*/) const override { refuse_writing(); }
  std::vector<StoredFile> list() const override { refuse_writing(); }
  std::vector<StoredFile> unfinished_uploads() const override { refuse_writing(); }
  void remove(const StoredFile& /*file*/) const override { refuse_writing(); }

 private:
  HttpReply get(const std::string& key, BodySink sink, const std::string& method = "GET") const {
    const HttpRequest request{.method = method,
                              .url = url(key),
                              .user = user_,
                              .password = password_,
                              .follow_redirects = true,
                              .sink = std::move(sink)};
    return with_retries([&] { return send(request); });
  }

  [[noreturn]] void fail(const std::string& key, const HttpReply& reply) const {
    Diagnostic diagnostic = describe_failure("cannot read " + url(key), reply);
    if (reply.status == 401 || reply.status == 403)
      diagnostic.help = "check the address, which a bucket also refuses so; a private bucket needs s3://";
    throw Error(diagnostic);
  }

  [[noreturn]] void refuse_writing() const {
    throw Error(
        Diagnostic{.message = base_ + " can only be read",
                   .help = "name the bucket (s3://BUCKET/PREFIX) or the folder that the server shows"},
        ExitCode::usage);
  }

  std::string base_;
  std::string user_;
  std::string password_;
};

}  // namespace

std::shared_ptr<Store> open_web_store(const std::string& url) { return std::make_shared<WebStore>(url); }

}  // namespace rockpack
