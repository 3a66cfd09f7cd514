// The services by which a plugin packs and unpacks archives.
#include <fmt/core.h>

#include "base/digest.h"
#include "base/parallel.h"
#include "core/plugin/call.h"
#include "formats/unpack.h"
#include "formats/zip/source.h"

namespace rockpack::boundary {
namespace {

TarEntry::Kind kind_of(const rockpack_member& member) {
  if (member.is_folder) return TarEntry::Kind::folder;
  return member.link_target.size ? TarEntry::Kind::symlink : TarEntry::Kind::file;
}

std::vector<TarEntry> entries_from(const rockpack_members& members) {
  std::vector<TarEntry> entries;
  entries.reserve(members.count);
  for (uint64_t i = 0; i < members.count; ++i) {
    const rockpack_member member = widened(members.items[i]);
    entries.push_back({from(member.path), kind_of(member), content_of(member.content),
                       from(member.link_target), member.executable != 0});
  }
  return entries;
}

// Returns the entries as a C list that lasts for the rest of the call. `digests` has one item for each entry,
// or is empty.
const rockpack_members* give(rockpack_call& call, std::vector<TarEntry> entries,
                             std::vector<std::string> digests) {
  digests.resize(entries.size());
  const auto& kept = call.arena.keep(std::move(entries));
  const auto& kept_digests = call.arena.keep(std::move(digests));
  return &call.arena.keep(call.arena.list<rockpack_members>(kept, [&](const TarEntry& entry) {
    return rockpack_member{.size = sizeof(rockpack_member),
                           .executable = entry.executable,
                           .path = view(entry.path),
                           .content = entry.kind == TarEntry::Kind::file ? handle_of(entry.content) : nullptr,
                           .link_target = view(entry.link_target),
                           .is_folder = entry.kind == TarEntry::Kind::folder,
                           .sha256 = view(kept_digests[&entry - kept.data()])};
  }));
}

// Returns a copy of the members that the plugin gave, with their digests added. The copy may have to last
// until the plugin returns, so all of its strings share one buffer to keep it small. Each of a member's
// three strings ends in a NUL, as the SDK promises.
const rockpack_members* give_packed(rockpack_call& call, const rockpack_members& members,
                                    const std::vector<std::string>& digests) {
  const std::span given(members.items, members.count);
  size_t size = 0;
  for (size_t i = 0; i < given.size(); ++i)
    size += widened(given[i]).path.size + widened(given[i]).link_target.size + digests[i].size() + 3;
  Arena arena;
  std::string& texts = arena.keep(std::string());
  texts.reserve(size);
  const auto keep = [&](const std::string& text) {
    const size_t start = texts.size();
    texts.append(text).push_back('\0');
    return view(std::string_view(texts).substr(start, text.size()));
  };
  const rockpack_members& packed =
      arena.keep(arena.list<rockpack_members>(given, [&](const rockpack_member* const& item) {
        const rockpack_member member = widened(item);
        const bool is_file = kind_of(member) == TarEntry::Kind::file;
        return rockpack_member{.size = sizeof(rockpack_member),
                               .executable = member.executable != 0,
                               .path = keep(from(member.path)),
                               .content = is_file ? handle_of(content_of(member.content)) : nullptr,
                               .link_target = keep(from(member.link_target)),
                               .is_folder = member.is_folder != 0,
                               .sha256 = keep(digests[&item - given.data()])};
      }));
  if (call.writes_in_parts) {
    call.latest_part = std::move(arena);
  } else {
    call.arena.keep(std::move(arena));
  }
  return &packed;
}

rockpack_archive* archive_begin(rockpack_call& call, uint32_t kind) {
  if (!call.settings) call.misuse("packs an archive outside `write` and `restamp`");
  if (kind > ROCKPACK_TAR_GZIP) call.misuse(fmt::format("asks for the unknown kind of archive {}", kind));
  OpenArchive& archive = call.archives.emplace_back(call.artifact_path);
  if (kind == ROCKPACK_TAR_GZIP) archive.codec = TarCodec::gzip;
  archive.stored = kind == ROCKPACK_ZIP_STORED;
  if (archive.stored) {
    // A stored zip holds archives that the progress bar has counted already, so it gets none of the settings
    // but the time. Its MD5 is computed as it is written, because conda's index lists that of a .conda.
    archive.zip.emplace(archive.output, WriteSettings{.timestamp = call.settings->timestamp}, true);
  } else if (kind == ROCKPACK_ZIP) {
    archive.zip.emplace(archive.output, *call.settings);
  }
  return reinterpret_cast<rockpack_archive*>(&archive);
}

OpenArchive& unfinished(const rockpack_call& call, rockpack_archive* handle) {
  auto* archive = reinterpret_cast<OpenArchive*>(handle);
  if (!archive || archive->finished) call.misuse("uses an archive that is not open");
  return *archive;
}

std::vector<std::string> pack_tar(const rockpack_call& call, OpenArchive& archive,
                                  const std::vector<TarEntry>& entries) {
  if (archive.output.size() > 0) call.misuse("gives a tar more than one list of members");
  return write_tar(
      entries, *call.settings, [&](std::string_view bytes) { archive.output.append(bytes); }, archive.codec);
}

std::vector<std::string> pack_zip(const rockpack_call& call, OpenArchive& archive,
                                  const std::vector<TarEntry>& entries) {
  std::vector<ZipEntry> files;
  files.reserve(entries.size());
  for (const TarEntry& entry : entries) {
    if (entry.kind != TarEntry::Kind::file) call.misuse("puts a symlink or a folder in a zip: " + entry.path);
    files.push_back({entry.path, entry.content, entry.executable, archive.stored});
  }
  return archive.zip->add(files);
}

const rockpack_members* archive_add(rockpack_call& call, rockpack_archive* handle, rockpack_members members) {
  OpenArchive& archive = unfinished(call, handle);
  const std::vector<std::string> digests =
      (archive.zip ? pack_zip : pack_tar)(call, archive, entries_from(members));
  return give_packed(call, members, digests);
}

const rockpack_members* archive_add_tar(rockpack_call& call, rockpack_archive* handle, rockpack_string path,
                                        rockpack_members members) {
  OpenArchive& archive = unfinished(call, handle);
  if (!archive.zip) call.misuse("streams a tar into an archive that is no zip");
  std::vector<std::string> digests;
  archive.zip->add_stream(from(path), [&](const ByteSink& sink) {
    digests = write_tar(entries_from(members), *call.settings, sink);
  });
  return give_packed(call, members, digests);
}

const rockpack_content* archive_finish(rockpack_call& call, rockpack_archive* handle) {
  OpenArchive& archive = unfinished(call, handle);
  if (archive.zip) {
    archive.digests = archive.zip->finish();
  } else if (archive.output.size() == 0) {
    pack_tar(call, archive, {});
  }
  return handle_of(archive.finished.emplace(Content::of_file(archive.output.file().path())));
}

const rockpack_members* list_zip(rockpack_call& call, rockpack_string path) {
  std::vector<TarEntry> entries;
  // Python's installers write a zip's symlink as a file that holds the target's name.
  for (ZipMember& member : read_zip(from(path))) {
    entries.push_back({.path = std::move(member.path),
                       .content = std::move(member.content),
                       .executable = member.executable});
  }
  return give(call, std::move(entries), {});
}

fs::path folder_or_scratch(rockpack_call& call, rockpack_string folder) {
  if (folder.size) return from(folder);
  if (call.artifact_path.empty()) return call.folders.emplace_back().path();
  // An unpacked package may not fit in /tmp, so it goes beside the archive that is being written.
  fs::create_directories(call.artifact_path.parent_path());
  return call.folders.emplace_back(call.artifact_path.parent_path()).path();
}

// Returns the files and symlinks that were unpacked into `folder`, with their digests and their content on
// disk.
const rockpack_members* give_unpacked(rockpack_call& call, std::vector<TarEntry> entries,
                                      const fs::path& folder) {
  std::erase_if(entries, [](const TarEntry& entry) { return entry.kind == TarEntry::Kind::folder; });
  std::vector<std::string> digests(entries.size());
  parallel_for(entries.size(), [&](size_t i) {
    if (entries[i].kind != TarEntry::Kind::file) return;
    const Content written = Content::of_file(folder / entries[i].path);
    // A zip's member was hashed as it was inflated.
    const ZipSource* member = ZipSource::whole(entries[i].content);
    digests[i] = member != nullptr ? member->checked_sha256() : sha256(written);
    entries[i].content = written;
  });
  for (size_t i = 0; i < entries.size(); ++i)
    if (entries[i].content.size() >= UnpackedFile::least_size)
      call.unpacked[entries[i].path] = {state_of_file(folder / entries[i].path), digests[i]};
  return give(call, std::move(entries), std::move(digests));
}

const rockpack_members* unpack_members(rockpack_call& call, rockpack_members members,
                                       rockpack_string folder) {
  const fs::path root = folder_or_scratch(call, folder);
  std::vector<TarEntry> entries = entries_from(members);
  unpack_entries(entries, root);
  return give_unpacked(call, std::move(entries), root);
}

const rockpack_members* unpack_whole_tar(rockpack_call& call, const rockpack_content* tar,
                                         rockpack_string folder) {
  const fs::path root = folder_or_scratch(call, folder);
  return give_unpacked(call, unpack_tar(content_of(tar), call.archive_name, root), root);
}

}  // namespace

void add_archive_services(rockpack_host& table) {
  table.archive_begin = guarded<archive_begin>;
  table.archive_add = guarded<archive_add>;
  table.archive_add_tar = guarded<archive_add_tar>;
  table.archive_finish = guarded<archive_finish>;
  table.read_zip = guarded<list_zip>;
  table.unpack = guarded<unpack_members>;
  table.unpack_tar = guarded<unpack_whole_tar>;
}

ArchiveInfo commit_artifact(rockpack_call& call, const fs::path& path, const PlaceArchive& place) {
  if (!call.artifact) call.misuse("hands over no archive");
  // If the plugin handed over an archive exactly as it was packed, its temporary file only has to be renamed.
  // Any other content, such as a join of several archives, is written out first.
  const auto whole = std::ranges::find_if(call.archives, [&](const OpenArchive& archive) {
    return archive.finished && &*archive.finished == call.artifact;
  });
  const bool is_whole = whole != call.archives.end();
  const std::string digest = is_whole && whole->zip ? whole->digests.sha256 : sha256(*call.artifact);
  std::optional<OutputFile> copy;
  if (!is_whole) copy.emplace(call.artifact_path).append(*call.artifact);

  OutputFile& output = is_whole ? whole->output : *copy;
  const ArchiveInfo archive{.sha256 = to_hex(digest),
                            .size = call.artifact->size(),
                            .index_record = call.index_record,
                            .state = state_of_file(output.file().path())};
  const auto rename = [&] {
    output.commit();
    // A restamp learns the archive's name only at the end, so it writes to a scratch path.
    fs::create_directories(path.parent_path());
    fs::rename(call.artifact_path, path);
  };
  place ? place(archive, rename) : rename();
  return archive;
}

}  // namespace rockpack::boundary
