// The simple repository API as static pages. Each page is its old anchors plus the changes, so a publisher
// that loses a race merges again and nothing is lost; anchors that another tool wrote stay as they are.
#include <fmt/core.h>

#include "base/dates.h"
#include "base/digest.h"
#include "base/text.h"
#include "plugins/wheel/links.h"
#include "plugins/wheel/wheel.h"

namespace rockpack::wheel {
namespace {

// A bucket does not map `folder/` to `folder/index.html`, so the page is stored under both.
void update_anchors(const sdk::Host& host, const std::string& folder, const std::string& title,
                    const std::function<void(Links&)>& change) {
  const auto merge = [&](const std::string& key, const std::string& old_page) {
    Links anchors = parse_links(old_page, key);
    change(anchors);
    return render_links(title, anchors);
  };
  std::string stored;
  host.update_page(folder + "index.html", "text/html", [&](const std::optional<std::string>& old_page) {
    return stored = merge(folder + "index.html", old_page.value_or(""));
  });
  // A channel that was copied from a folder has only index.html. The page for `folder/` then starts as a copy
  // of that, so that it lists the older files too.
  host.update_page(folder, "text/html", [&](const std::optional<std::string>& old_page) {
    return old_page && !old_page->empty() ? merge(folder, *old_page) : stored;
  });
}

std::string metadata_of(const sdk::Change& change) {
  if (change.index_record.starts_with(record_heading))
    return change.index_record.substr(record_heading.size());
  throw sdk::Failure(
      {.message = "the record of " + change.channel_file + " is not one that this rockpack wrote",
       .help = "publish it with the rockpack that built it, or a later one"});
}

std::string attributes_of(const sdk::Change& change) {
  const std::string metadata = metadata_of(change);
  std::string attributes = fmt::format(
      R"(href="{}#sha256={}")", percent_encode(file_name(change.channel_file)), escape_html(change.sha256));
  if (const auto python = MailHeaders(metadata).first("Requires-Python")) {
    attributes += fmt::format(R"( data-requires-python="{}")", escape_html(*python));
  }
  if (change.time != 0) attributes += fmt::format(R"( data-upload-time="{}")", format_time(change.time));
  return attributes + fmt::format(R"( data-core-metadata="sha256={0}" data-size="{1}")",
                                  to_hex(sha256(metadata)), change.size);
}

void apply(const sdk::Change& change, Links& anchors) {
  const std::string text = escape_html(file_name(change.channel_file));
  if (change.kind == sdk::Change::Kind::remove) {
    anchors.erase(text);
    return;
  }
  // A published file never changes, so an existing anchor is kept, along with its yank.
  if (!anchors.contains(text)) {
    if (change.index_record.empty())
      throw sdk::Failure({change.channel_file + " is not in the channel's index"});
    anchors[text] = attributes_of(change);
  }
  if (change.kind != sdk::Change::Kind::yank) return;
  std::string& attributes = anchors[text];
  if (const size_t old = attributes.find(" data-yanked=\""); old != std::string::npos) {
    attributes.erase(old, attributes.find('"', attributes.find('"', old) + 1) + 1 - old);
  }
  attributes += fmt::format(R"( data-yanked="{}")", escape_html(change.reason));
}

}  // namespace

void index(const sdk::Host& host, const std::vector<sdk::Change>& changes) {
  // In the order given, so that a dependency is listed before what needs it.
  std::vector<std::string> folders;
  std::map<std::string, std::vector<const sdk::Change*>> changes_in;
  for (const sdk::Change& change : changes) {
    const std::string folder = folder_of(change.channel_file);
    if (!changes_in.contains(folder)) folders.push_back(folder);
    changes_in[folder].push_back(&change);
    if (change.index_record.empty()) continue;
    host.update_page(change.channel_file + ".metadata", "text/plain; charset=utf-8",
                     [&](const std::optional<std::string>&) { return metadata_of(change); });
  }
  const auto project_of = [](const std::string& folder) {
    return file_name(folder.substr(0, folder.size() - 1));
  };
  for (const std::string& folder : folders) {
    update_anchors(host, folder, "Links for " + project_of(folder), [&](Links& anchors) {
      for (const sdk::Change* change : changes_in[folder]) apply(*change, anchors);
    });
  }
  update_anchors(host, "simple/", "Simple index", [&](Links& anchors) {
    for (const std::string& folder : folders) {
      anchors.try_emplace(escape_html(project_of(folder)),
                          fmt::format(R"(href="{}/")", percent_encode(project_of(folder))));
    }
  });
}

}  // namespace rockpack::wheel
