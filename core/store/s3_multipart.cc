#include "core/store/s3_multipart.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/digest.h"
#include "base/file.h"
#include "base/text.h"

namespace rockpack {
namespace {

constexpr unsigned most_restarts = 5;

struct CannotCopy : std::exception {};

struct Part {
  size_t number = 0;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string checksum;  // Base64; empty in a copy.
  std::string etag;      // Empty until the server has the part.
};

struct Upload {
  std::string key;
  std::vector<std::string> headers;
  std::vector<Part> parts;
  // Adds the part's bytes, or where to find them, to a request.
  std::function<void(const Part&, S3Request&)> fill;
  // A local file that keeps the upload's id, so that a later run can resume; empty for none.
  fs::path journal;
  std::string id;
};

std::vector<Part> cut_into_parts(uint64_t size) {
  std::vector<Part> parts;
  const uint64_t part_size = part_size_for(size);
  for (uint64_t offset = 0; offset < size; offset += part_size)
    parts.push_back(
        {.number = parts.size() + 1, .offset = offset, .size = std::min(part_size, size - offset)});
  return parts;
}

std::string encode_crc(uint32_t crc) {
  std::string big_endian;
  for (const int shift : {24, 16, 8, 0}) big_endian += static_cast<char>(crc >> shift);
  return to_base64(big_endian);
}

// Resumes the upload that the journal names, and marks the parts that the server has already. Returns false
// if there is no journal, or the server will not list the parts.
bool resume(const S3Client& client, Upload& upload) {
  if (upload.journal.empty() || !fs::exists(upload.journal)) return false;
  upload.id = read_file(upload.journal);
  const auto note = [&](const pugi::xml_node& listed) {
    const size_t index = listed.child("PartNumber").text().as_ullong() - 1;
    if (index < upload.parts.size() && listed.child("Size").text().as_ullong() == upload.parts[index].size)
      upload.parts[index].etag = listed.child_value("ETag");
  };
  const S3Request request{.key = upload.key, .query = {{"uploadId", upload.id}}, .result = "ListPartsResult"};
  return client.list(request, "Part", {{"part-number-marker", "NextPartNumberMarker"}}, note).succeeded();
}

void begin(const S3Client& client, Upload& upload) {
  const HttpReply reply = client.call({.method = "POST",
                                       .key = upload.key,
                                       .query = {{"uploads", ""}},
                                       .headers = upload.headers,
                                       .result = "InitiateMultipartUploadResult"});
  if (!reply.succeeded()) client.fail("write", upload.key, reply);
  upload.id = xml_text(reply.body, "InitiateMultipartUploadResult/UploadId");
  for (Part& part : upload.parts) part.etag.clear();
  if (!upload.journal.empty()) write_file(upload.journal, upload.id);
}

void send_parts(const S3Client& client, Upload& upload) {
  const auto advance = client.reporter().progress(fs::path(upload.key).filename(),
                                                  upload.parts.back().offset + upload.parts.back().size);
  over_connections(upload.parts.size(), [&](size_t index) {
    Part& part = upload.parts[index];
    if (part.etag.empty()) {
      S3Request request{.method = "PUT",
                        .key = upload.key,
                        .query = {{"partNumber", std::to_string(part.number)}, {"uploadId", upload.id}}};
      upload.fill(part, request);
      const HttpReply reply = client.call(request);
      // A VPC endpoint answers 403 to a copy between regions.
      if ((reply.status == 501 || reply.status == 404 || reply.status == 403) && !request.result.empty())
        throw CannotCopy();
      if (!reply.succeeded()) client.fail(fmt::format("write part {} of", part.number), upload.key, reply);
      part.etag = request.result.empty() ? reply.header("etag") : xml_text(reply.body, "CopyPartResult/ETag");
    }
    advance(part.size);
  });
}

HttpReply complete(const S3Client& client, const Upload& upload) {
  std::string xml = "<CompleteMultipartUpload>";
  for (const Part& part : upload.parts) {
    xml +=
        fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag>", part.number, escape_html(part.etag));
    if (!part.checksum.empty()) xml += "<ChecksumCRC32>" + part.checksum + "</ChecksumCRC32>";
    xml += "</Part>";
  }
  return client.call({.method = "POST",
                      .key = upload.key,
                      .query = {{"uploadId", upload.id}},
                      .headers = {"Content-Type: application/xml", "If-None-Match: *"},
                      .body = Content::of_bytes(xml + "</CompleteMultipartUpload>"),
                      .result = "CompleteMultipartUploadResult"});
}

// Frees the parts. If the server will not, they cost storage and do no other harm.
void abandon(const S3Client& client, const Upload& upload) {
  client.call({.method = "DELETE", .key = upload.key, .query = {{"uploadId", upload.id}}});
}

bool carry_out(const S3Client& client, Upload& upload) {
  for (unsigned restarts = 0;; ++restarts) {
    if (!resume(client, upload)) begin(client, upload);
    send_parts(client, upload);
    const HttpReply reply = complete(client, upload);
    if (reply.transient) client.fail("write", upload.key, reply);  // A later run can still complete it.
    if (!upload.journal.empty()) fs::remove(upload.journal);
    if (reply.succeeded()) return true;
    abandon(client, upload);
    // If the reply to a successful completion was lost, the retry finds no such upload, because it has become
    // the object. So the key may be taken by our own bytes, which the caller checks.
    if (reply.status == 412 || client.call({.method = "HEAD", .key = upload.key}).succeeded()) return false;
    if ((reply.status != 409 && reply.status != 404) || restarts == most_restarts)
      client.fail("write", upload.key, reply);
  }
}

}  // namespace

std::vector<std::string> package_headers(const std::string& sha256) {
  return {"Content-Type: application/octet-stream", fmt::format("{}: {}", digest_header, sha256)};
}

bool upload_in_parts(const S3Client& client, const std::string& key, const HashedFile& file) {
  Upload upload{
      .key = key, .headers = package_headers(file.sha256), .parts = cut_into_parts(file.content.size())};
  upload.headers.emplace_back("x-amz-checksum-algorithm: CRC32");
  for (Part& part : upload.parts) part.checksum = encode_crc(file.part_crcs[part.number - 1]);
  upload.fill = [&](const Part& part, S3Request& request) {
    request.headers = {"x-amz-checksum-crc32: " + part.checksum};
    request.body = file.content.slice(part.offset, part.size);
    // The CRC header is signed, so the part need not be hashed again.
    request.body_sha256 = "UNSIGNED-PAYLOAD";
  };
  // The journal lies beside the file. Its name is a digest of the destination and of the file's SHA-256, so
  // an upload is never resumed with other bytes.
  const fs::path folder = fs::absolute(file.path).parent_path();
  if (access(folder.c_str(), W_OK) == 0)
    upload.journal = folder / (".upload-" + to_hex(sha256(client.bucket() + "/" + key + file.sha256)));
  return carry_out(client, upload);
}

std::optional<bool> copy_in_parts(const S3Client& client, const std::string& key, const std::string& source,
                                  const Fetched& original) {
  Upload upload{
      .key = key, .headers = package_headers(original.sha256), .parts = cut_into_parts(original.size)};
  const bool is_whole = upload.parts.size() == 1;  // S3 refuses to copy a range of a small object.
  upload.fill = [&](const Part& part, S3Request& request) {
    request.headers = {"x-amz-copy-source: /" + percent_encode(source, "/")};
    if (!original.etag.empty()) request.headers.push_back("x-amz-copy-source-if-match: " + original.etag);
    if (!is_whole) {
      request.headers.push_back(
          fmt::format("x-amz-copy-source-range: bytes={}-{}", part.offset, part.offset + part.size - 1));
    }
    request.result = "CopyPartResult";
  };
  try {
    return carry_out(client, upload);
  } catch (const CannotCopy&) {
    abandon(client, upload);
    return std::nullopt;
  }
}

}  // namespace rockpack
