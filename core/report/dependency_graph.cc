// The dependency graph of the HTML report. It is drawn as a tree, from left to right, in which each file
// hangs from the one that brought it in. The other dependencies between libraries are faint lines behind it.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "core/report/report.h"

namespace rockpack {
namespace {

constexpr int node_width = 176;
constexpr int node_height = 40;
constexpr int column_width = 204;
constexpr int row_height = 50;
constexpr size_t most_nodes = 200;
constexpr size_t most_leaves_alike = 8;

struct Node {
  const PackageFile* file = nullptr;
  std::string reason = "input";
  std::optional<size_t> parent;
  std::vector<size_t> needs;
  std::vector<size_t> children;
  size_t count = 1;  // How many files the node stands for.
  uint64_t bytes = 0;
  int column = -1;  // Stays -1 unless the node is placed.
  int row = 0;
};

class Graph {
 public:
  explicit Graph(const Inspection& inspection) {
    read_links(inspection.package);
    if (inspection.record) {
      read_reasons(inspection.record->added_files);
    } else {
      infer_reasons();
    }
    std::vector<size_t> roots;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      if (nodes_[i].parent) nodes_[*nodes_[i].parent].children.push_back(i);
      if (!nodes_[i].parent && is_native(i)) roots.push_back(i);
    }
    place(roots, 0);
  }

  Html draw() const {
    if (placed_.empty()) return {};
    Html faint;
    Html strong;
    Html boxes;
    int columns = 0;
    for (const size_t index : placed_) {
      const Node& node = nodes_[index];
      for (const size_t needed : node.needs) {
        if (nodes_[needed].column >= 0 && nodes_[needed].parent != index)
          faint += draw_edge(node, nodes_[needed], "also");
      }
      if (node.parent) strong += draw_edge(nodes_[*node.parent], node, style_of(node));
      boxes += draw_node(node);
      columns = std::max(columns, node.column + 1);
    }
    const int width = columns * column_width - (column_width - node_width) + 2;
    Html figure =
        Html::element("svg",
                      {{"viewBox", fmt::format("-1 -1 {} {}", width, rows_ * row_height)},
                       {"style", fmt::format("max-width:{}px;min-width:{}px", width, width * 2 / 3)},
                       {"role", "img"}},
                      faint + strong + boxes);
    if (placed_.size() >= most_nodes)
      figure += tag("p", fmt::format("Only the first {} files are drawn.", most_nodes));
    return tag("div", "scroll", figure);
  }

 private:
  bool is_native(size_t index) const {
    return nodes_[index].file->elf && nodes_[index].file->elf->is_dynamic();
  }

  void read_links(const Package& package) {
    const std::map<std::string, size_t> libraries = libraries_by_name(package);
    for (const PackageFile& file : package.files) {
      Node& node = nodes_.emplace_back(Node{.file = &file, .bytes = file.content.size()});
      if (!file.elf) continue;
      for (const std::string& name : file.elf->needed) {
        if (const auto found = libraries.find(name); found != libraries.end())
          node.needs.push_back(found->second);
      }
    }
  }

  void read_reasons(const std::vector<RecordedFile>& added_files) {
    std::map<std::string, size_t> by_path;
    for (size_t i = 0; i < nodes_.size(); ++i) by_path[nodes_[i].file->archive_path] = i;
    for (const RecordedFile& added : added_files) {
      if (!by_path.contains(added.path)) continue;
      Node& node = nodes_[by_path[added.path]];
      node.reason = added.reason;
      if (by_path.contains(added.wanted_by) && node.file->link_target.empty())
        node.parent = by_path[added.wanted_by];
    }
  }

  // With no record, a library hangs from the nearest file that links to it.
  void infer_reasons() {
    std::set<size_t> needed;
    for (const Node& node : nodes_) needed.insert(node.needs.begin(), node.needs.end());
    std::vector<size_t> queue;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      nodes_[i].reason = "not linked to";
      if (!needed.contains(i)) queue.push_back(i);
    }
    for (size_t next = 0; next < queue.size(); ++next) {
      for (const size_t child : nodes_[queue[next]].needs) {
        if (nodes_[child].parent) continue;
        nodes_[child].parent = queue[next];
        nodes_[child].reason = "needed";
        queue.push_back(child);
      }
    }
  }

  // Many leaves with one reason, such as a library's data files, become one node.
  std::vector<size_t> with_leaves_merged(const std::vector<size_t>& siblings) {
    std::vector<size_t> kept;
    std::map<std::string, std::vector<size_t>> leaves;
    for (const size_t index : siblings)
      (nodes_[index].children.empty() ? leaves[nodes_[index].reason] : kept).push_back(index);
    for (const auto& [reason, alike] : leaves) {
      if (alike.size() <= most_leaves_alike) {
        append(kept, alike);
        continue;
      }
      kept.push_back(alike[0]);
      nodes_[alike[0]].count = alike.size();
      for (size_t i = 1; i < alike.size(); ++i) nodes_[alike[0]].bytes += nodes_[alike[i]].bytes;
    }
    return kept;
  }

  void place(const std::vector<size_t>& siblings, int column) {
    for (const size_t index : with_leaves_merged(siblings)) {
      if (placed_.size() >= most_nodes) return;
      Node& node = nodes_[index];
      node.column = column;
      node.row = rows_;
      placed_.push_back(index);
      place(node.children, column + 1);
      rows_ = std::max(rows_, node.row + 1);
    }
  }

  static std::string style_of(const Node& node) { return replace_all(node.reason, " ", "-"); }

  static Html draw_edge(const Node& from, const Node& to, const std::string& style) {
    constexpr int gap = column_width - node_width;
    const int start_x = from.column * column_width + node_width;
    const int start_y = from.row * row_height + node_height / 2;
    const int end_x = to.column * column_width;
    const int end_y = to.row * row_height + node_height / 2;
    const std::string route = style == "also" ? fmt::format("C{} {} {} {} {} {}", start_x + 2 * gap, start_y,
                                                            end_x - 2 * gap, end_y, end_x, end_y)
                                              : fmt::format("h{} V{} H{}", gap / 2, end_y, end_x);
    return Html::element("path", {{"class", style}, {"d", fmt::format("M{} {} {}", start_x, start_y, route)}},
                         {});
  }

  Html draw_node(const Node& node) const {
    const std::string& path = node.file->archive_path;
    const std::string name =
        node.count > 1 ? fmt::format("{} files", node.count) : fs::path(path).filename().string();
    std::string tip = node.count > 1 ? fmt::format("{} and {} more", path, node.count - 1) : path;
    if (node.parent) tip += fmt::format("\n{}: {}", node.reason, nodes_[*node.parent].file->archive_path);
    const Html::Attributes size = {{"width", std::to_string(node_width)},
                                   {"height", std::to_string(node_height)}};
    const Html box = Html::element(
        "div", {{"class", "node " + style_of(node)}, {"title", tip}},
        tag("b", name) + tag("span", fmt::format("{} · {}", node.reason, format_size(node.bytes))));
    return Html::element(
        "g",
        {{"transform", fmt::format("translate({} {})", node.column * column_width, node.row * row_height)}},
        Html::element("foreignObject", size, box));
  }

  std::vector<Node> nodes_;  // One for each file of the package.
  std::vector<size_t> placed_;
  int rows_ = 0;
};

}  // namespace

Html dependency_graph(const Inspection& inspection) { return Graph(inspection).draw(); }

}  // namespace rockpack
