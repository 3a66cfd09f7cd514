// The host's services for one call. plugin.h has their rules; here a failure is an exception.
#pragma once

#include <functional>
#include <rockpack/convert.hpp>

namespace rockpack::sdk {

// A service failed, and the host already has its message. Do not catch it.
struct HostFailure : std::exception {};

class Host {
 public:
  using Merge = std::function<std::string(const std::optional<std::string>& old_page)>;

  Host(const rockpack_host* table, rockpack_call* call) : table_(table), call_(call) {}

  std::string version() const { return detail::from(table_->version); }

  // See `report` in plugin.h.
  void error(const Diagnostic& diagnostic) const { report(diagnostic, ROCKPACK_ERROR); }
  void warning(const Diagnostic& diagnostic) const { report(diagnostic, ROCKPACK_WARNING); }

  Content bytes(std::string_view bytes) const {
    return checked(table_->content_of_bytes(call_, detail::view(bytes)));
  }
  Content slice(Content content, uint64_t offset, uint64_t size) const {
    return checked(table_->content_slice(call_, content, offset, size));
  }
  Content join(const std::vector<Content>& parts) const {
    Content whole = bytes("");
    for (Content part : parts) whole = checked(table_->content_join(call_, whole, part));
    return whole;
  }
  uint64_t size(Content content) const { return table_->content_size(content); }
  // Up to `size` bytes: fewer at the end.
  std::string read(Content content, uint64_t offset, uint64_t size) const {
    const uint64_t total = this->size(content);
    std::string bytes(offset < total ? std::min(size, total - offset) : 0, '\0');
    if (!bytes.empty()) checked(table_->content_read(call_, content, offset, bytes.data(), bytes.size()));
    return bytes;
  }
  // All of it: for small files only.
  std::string text(Content content) const { return read(content, 0, size(content)); }
  // Raw digests.
  std::string sha256(Content content) const { return digest(content, ROCKPACK_SHA256); }
  std::string md5(Content content) const { return digest(content, ROCKPACK_MD5); }
  std::vector<Symbol> imports(Content elf, std::string_view name) const {
    return detail::each(*checked(table_->read_imports(call_, elf, detail::view(name))));
  }

  rockpack_archive* begin(ArchiveKind kind) const {
    return checked(table_->archive_begin(call_, uint32_t(kind)));
  }
  // Returns the members with their digests.
  std::vector<Member> add(rockpack_archive* archive, const std::vector<Member>& members) const {
    detail::Arena arena;
    return detail::each(*checked(table_->archive_add(call_, archive, detail::to_c(members, arena))));
  }
  Content finish(rockpack_archive* archive) const { return checked(table_->archive_finish(call_, archive)); }
  // The three above in one.
  Content pack(ArchiveKind kind, const std::vector<Member>& members) const {
    rockpack_archive* archive = begin(kind);
    add(archive, members);
    return finish(archive);
  }

  // Streams a .tar.zst of the members into a zip, with no file in between.
  std::vector<Member> add_tar(rockpack_archive* zip, std::string_view path,
                              const std::vector<Member>& members) const {
    detail::Arena arena;
    return detail::each(
        *checked(table_->archive_add_tar(call_, zip, detail::view(path), detail::to_c(members, arena))));
  }

  std::vector<Member> read_zip(std::string_view path) const {
    return detail::each(*checked(table_->read_zip(call_, detail::view(path))));
  }
  // Without a folder, these use a temporary one that lasts until the call ends.
  std::vector<Member> unpack(const std::vector<Member>& members, std::string_view folder = "") const {
    detail::Arena arena;
    return detail::each(*checked(table_->unpack(call_, detail::to_c(members, arena), detail::view(folder))));
  }
  std::vector<Member> unpack_tar(Content tar, std::string_view folder = "") const {
    return detail::each(*checked(table_->unpack_tar(call_, tar, detail::view(folder))));
  }

  void update_page(std::string_view key, std::string_view content_type, const Merge& merge) const {
    std::function<Content(Content)> guarded = [&](Content old_page) {
      Content page = nullptr;
      guard([&] { page = bytes(merge(old_page ? std::optional(text(old_page)) : std::nullopt)); });
      return page;
    };
    const rockpack_page page{
        .size = sizeof(rockpack_page),
        .key = detail::view(key),
        .content_type = detail::view(content_type),
        .merge = [](void* user,
                    Content old_page) { return (*static_cast<decltype(guarded)*>(user))(old_page); },
        .user = &guarded};
    checked(table_->update_page(call_, &page));
  }

  // Runs `work`, and makes whatever it throws the call's failure.
  void guard(const std::function<void()>& work) const noexcept {
    const auto fail = [&](const Diagnostic& diagnostic) {
      detail::Arena arena;
      const rockpack_diagnostic c = detail::to_c(diagnostic, ROCKPACK_ERROR, arena);
      table_->fail(call_, &c);
    };
    try {
      work();
    } catch (const Failure& failure) {
      fail(failure.diagnostic);
    } catch (const std::exception& failure) {
      fail({.message = failure.what()});
    } catch (...) {
      fail({.message = "an exception of an unknown type was thrown"});
    }
  }
  void hand_over(Package package) const {
    detail::Arena arena;
    for (File& each : package.files) {
      // The host's copy of the next file can then have this one's memory.
      const File file = std::move(each);
      const rockpack_file c = detail::to_c(file, arena);
      table_->add_file(call_, &c);
    }
    const rockpack_package c = detail::to_c(package, arena);
    table_->set_package(call_, &c);
  }
  void hand_over(const Artifact& artifact) const {
    table_->set_artifact(call_, artifact.content, detail::view(artifact.index_record));
  }

 private:
  template <class Result>
  static Result checked(Result result) {
    if (!result) throw HostFailure();
    return result;
  }
  void report(const Diagnostic& diagnostic, uint32_t severity) const {
    detail::Arena arena;
    const rockpack_diagnostic c = detail::to_c(diagnostic, severity, arena);
    table_->report(call_, &c);
  }
  std::string digest(Content content, uint32_t kind) const {
    const rockpack_string digest = table_->content_digest(call_, content, kind);
    return {checked(digest.data), digest.size};
  }

  const rockpack_host* table_;
  rockpack_call* call_;
};

}  // namespace rockpack::sdk
