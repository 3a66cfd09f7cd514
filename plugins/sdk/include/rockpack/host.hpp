// rockpack's services, wrapped for C++. plugin.h gives the rules of each. Where a C service would return NULL
// or 0, its wrapper throws HostFailure.
#pragma once

#include <functional>
#include <rockpack/convert.hpp>

namespace rockpack::sdk {

// Thrown when a service has failed. rockpack already has the message and the call cannot recover, so do not
// catch it.
struct HostFailure : std::exception {};

// The services for one run of one of the plugin's functions. Do not keep it after that function returns.
class Host {
 public:
  // Returns the new text of an index page. `old_page` is nullopt if the page does not exist yet.
  using Merge = std::function<std::string(const std::optional<std::string>& old_page)>;

  Host(const rockpack_host* table, rockpack_call* call) : table_(table), call_(call) {}

  // rockpack's own version.
  std::string version() const { return detail::from(table_->version); }

  // In `plan` and `install`, these record a diagnostic and let the function go on; see `report` in plugin.h.
  // To end the call at once, throw Failure.
  void error(const Diagnostic& diagnostic) const { report(diagnostic, ROCKPACK_ERROR); }
  void warning(const Diagnostic& diagnostic) const { report(diagnostic, ROCKPACK_WARNING); }

  // Makes content from a copy of `bytes`.
  Content bytes(std::string_view bytes) const {
    return checked(table_->content_of_bytes(call_, detail::view(bytes)));
  }
  // Slices and joins copy no bytes. A slice must not reach past the end.
  Content slice(Content content, uint64_t offset, uint64_t size) const {
    return checked(table_->content_slice(call_, content, offset, size));
  }
  Content join(const std::vector<Content>& parts) const {
    Content whole = bytes("");
    for (Content part : parts) whole = checked(table_->content_join(call_, whole, part));
    return whole;
  }
  uint64_t size(Content content) const { return table_->content_size(content); }
  // Reads up to `size` bytes. Unlike `content_read`, it returns fewer if the content ends first.
  std::string read(Content content, uint64_t offset, uint64_t size) const {
    const uint64_t total = this->size(content);
    std::string bytes(offset < total ? std::min(size, total - offset) : 0, '\0');
    if (!bytes.empty()) checked(table_->content_read(call_, content, offset, bytes.data(), bytes.size()));
    return bytes;
  }
  // Reads the whole content into memory, so use it for small files only.
  std::string text(Content content) const { return read(content, 0, size(content)); }
  // These return the digest as raw bytes, not hex.
  std::string sha256(Content content) const { return digest(content, ROCKPACK_SHA256); }
  std::string md5(Content content) const { return digest(content, ROCKPACK_MD5); }
  // The dynamic symbols that an ELF file imports. `name` only names the file in error messages.
  std::vector<Symbol> imports(Content elf, std::string_view name) const {
    return detail::each(*checked(table_->read_imports(call_, elf, detail::view(name))));
  }

  // Starts a zip or a tar. Packing works only in `write` and `restamp`.
  rockpack_archive* begin(ArchiveKind kind) const {
    return checked(table_->archive_begin(call_, uint32_t(kind)));
  }
  // Packs the members, and returns them with their `sha256`. A tar takes all of its members in one call.
  std::vector<Member> add(rockpack_archive* archive, const std::vector<Member>& members) const {
    detail::Arena arena;
    return detail::each(*checked(table_->archive_add(call_, archive, detail::to_c(members, arena))));
  }
  // Ends the archive and returns its bytes.
  Content finish(rockpack_archive* archive) const { return checked(table_->archive_finish(call_, archive)); }
  // Packs a whole archive in one step: `begin`, `add` and `finish`.
  Content pack(ArchiveKind kind, const std::vector<Member>& members) const {
    rockpack_archive* archive = begin(kind);
    add(archive, members);
    return finish(archive);
  }

  // Streams a .tar.zst of the members into a zip, as its member `path`, with no file in between. Returns the
  // members with their `sha256`.
  std::vector<Member> add_tar(rockpack_archive* zip, std::string_view path,
                              const std::vector<Member>& members) const {
    detail::Arena arena;
    return detail::each(
        *checked(table_->archive_add_tar(call_, zip, detail::view(path), detail::to_c(members, arena))));
  }

  // Lists the files of a zip on disk. Their content is inflated as it is read.
  std::vector<Member> read_zip(std::string_view path) const {
    return detail::each(*checked(table_->read_zip(call_, detail::view(path))));
  }
  // These two write under `folder` and never outside it, and return the files and symlinks with their
  // `sha256`. Without a folder, they use a temporary one that lasts until the call ends.
  std::vector<Member> unpack(const std::vector<Member>& members, std::string_view folder = "") const {
    detail::Arena arena;
    return detail::each(*checked(table_->unpack(call_, detail::to_c(members, arena), detail::view(folder))));
  }
  std::vector<Member> unpack_tar(Content tar, std::string_view folder = "") const {
    return detail::each(*checked(table_->unpack_tar(call_, tar, detail::view(folder))));
  }

  // Changes one page of a channel, in `index`. `merge` runs again if another publisher wrote the page
  // meanwhile, so it must keep what it finds and be safe to repeat.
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

  // The remaining functions are for plugin.hpp, which calls them around each of a Format's functions.
  //
  // Runs `work`, and turns any exception into the call's failure, since none may cross the C boundary.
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
  // Passes what a function returned to `add_file` and `set_package`.
  void hand_over(Package package) const {
    detail::Arena arena;
    for (File& each : package.files) {
      // Moving each file out frees its memory at once, which rockpack can reuse for its copy of the next.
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
