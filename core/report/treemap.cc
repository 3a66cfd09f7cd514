// A squarified treemap (Bruls, Huizing and van Wijk): areas are laid, largest first, in strips along the
// shorter side of the space that is left, and a strip ends when one more would make its tiles less square.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "core/report/coverage_table.h"
#include "core/report/report.h"
#include "core/rocm/coverage.h"

namespace rockpack {
namespace {

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

// The proportions are those of .treemap in report.css.
constexpr Box canvas{0, 0, 1120, 320};

struct Tile {
  std::string name;
  uint64_t bytes = 0;
  std::map<std::string, uint64_t> bytes_by_gpu;
};

// Returns a box for each tile. The tiles must be sorted with the largest first, and none may have 0 bytes.
std::vector<Box> squarify(const std::vector<Tile>& tiles, Box space) {
  double remaining = 0;
  for (const Tile& tile : tiles) remaining += static_cast<double>(tile.bytes);
  const double scale = space.width * space.height / remaining;
  const auto area = [&](size_t i) { return static_cast<double>(tiles[i].bytes) * scale; };

  std::vector<Box> boxes;
  while (boxes.size() < tiles.size()) {
    const size_t first = boxes.size();
    const bool column = space.width >= space.height;
    const double side = std::max(std::min(space.width, space.height), 1e-9);
    const auto worst_ratio = [&](double strip, size_t last) {
      const double thickness_squared = strip * strip / (side * side);
      return std::max(area(first) / thickness_squared, thickness_squared / area(last));
    };
    double strip = area(first);
    size_t end = first + 1;
    while (end < tiles.size() && worst_ratio(strip + area(end), end) <= worst_ratio(strip, end - 1))
      strip += area(end++);

    const double thickness = strip / side;
    double along = 0;
    for (size_t i = first; i < end; ++i) {
      const double length = area(i) / thickness;
      boxes.push_back(column ? Box{space.x, space.y + along, thickness, length}
                             : Box{space.x + along, space.y, length, thickness});
      along += length;
    }
    (column ? space.x : space.y) += thickness;
    (column ? space.width : space.height) -= thickness;
  }
  return boxes;
}

void sort_by_size(std::vector<Tile>& tiles) {
  std::erase_if(tiles, [](const Tile& tile) { return tile.bytes == 0; });
  std::ranges::stable_sort(tiles, std::greater(), &Tile::bytes);
}

// A tile for each library or folder of device code, one for each other large file, and one for all the rest.
std::vector<Tile> tiles_of(const Package& package, const Rules& rules) {
  std::vector<Tile> all;
  std::vector<bool> placed(package.files.size());
  for (const CoverageRow& row : coverage_rows(package, rules)) {
    Tile& tile = all.emplace_back(Tile{.name = row.name, .bytes_by_gpu = bytes_by_gpu(row.bytes_by_target)});
    for (const size_t file : row.files) {
      if (!placed[file]) tile.bytes += package.files[file].content.size();
      placed[file] = true;
    }
  }
  for (size_t i = 0; i < package.files.size(); ++i) {
    if (!placed[i]) all.push_back({package.files[i].archive_path, package.files[i].content.size()});
  }
  sort_by_size(all);

  const uint64_t smallest_shown = package.installed_size() / 250;
  const auto small = std::ranges::find_if(all, [&](const Tile& tile) { return tile.bytes < smallest_shown; });
  if (all.end() - small < 2) return all;
  Tile rest{.name = fmt::format("{} smaller files", all.end() - small)};
  for (auto tile = small; tile != all.end(); ++tile) {
    rest.bytes += tile->bytes;
    for (const auto& [gpu, bytes] : tile->bytes_by_gpu) rest.bytes_by_gpu[gpu] += bytes;
  }
  all.erase(small, all.end());
  all.push_back(rest);
  sort_by_size(all);
  return all;
}

// Divides a tile by GPU. The part with an empty name is the host code and data.
std::vector<Tile> parts_of(const Tile& tile) {
  std::vector<Tile> parts = {{"", tile.bytes}};
  for (const auto& [gpu, bytes] : tile.bytes_by_gpu) {
    parts.push_back({gpu, bytes});
    parts[0].bytes -= std::min(parts[0].bytes, bytes);
  }
  sort_by_size(parts);
  return parts;
}

std::string position(const Box& box, const Box& within) {
  return fmt::format("left:{:.3f}%;top:{:.3f}%;width:{:.3f}%;height:{:.3f}%", 100 * box.x / within.width,
                     100 * box.y / within.height, 100 * box.width / within.width,
                     100 * box.height / within.height);
}

std::string colour(const std::string& gpu, const std::vector<std::string>& gpus) {
  constexpr std::array hues = {212, 12, 160, 36, 275, 330, 188, 95, 245, 55};
  if (gpu.empty()) return "background:var(--host)";
  const size_t place = std::ranges::find(gpus, gpu) - gpus.begin();
  return fmt::format("background:hsl({} 68% {}%)", hues[place % hues.size()],
                     place / hues.size() % 2 ? 82 : 70);
}

// A part's label lies at its foot, and must stay clear of the tile's name.
std::string label_that_fits(const Box& box, const std::string& name, const std::string& size) {
  if (box.width < 60 || box.height < 22 || box.y + box.height < 60) return "";
  return box.width < 125 ? name : name + " " + size;
}

Html draw_tile(const Tile& tile, const Box& box, const std::vector<std::string>& gpus) {
  const Box inside{0, 0, box.width, box.height};
  const std::vector<Tile> parts = parts_of(tile);
  const std::vector<Box> boxes = squarify(parts, inside);
  const std::string size = format_size(tile.bytes);
  Html content;
  for (size_t i = 0; i < parts.size(); ++i) {
    const Tile& part = parts[i];
    const std::string owner = part.name.empty() ? "host code" : part.name;
    const std::string share = format_size(part.bytes);
    content += Html::element("div",
                             {{"class", part.name.empty() ? "part" : "part device"},
                              {"style", position(boxes[i], inside) + ";" + colour(part.name, gpus)},
                              {"title", fmt::format("{}: {} {} of {}", tile.name, owner, share, size)}},
                             parts.size() > 1 ? label_that_fits(boxes[i], owner, share) : "");
  }
  const std::string name = tile.name.substr(tile.name.rfind('/', tile.name.size() - 2) + 1);
  if (box.width > 52 && box.height > 38)
    content += tag("div", "name", tag("b", name) + " " + tag("span", size));
  return Html::element("div", {{"class", "tile"}, {"style", position(box, canvas)}}, content);
}

Html legend(const std::vector<Tile>& tiles, const std::vector<std::string>& gpus) {
  std::map<std::string, uint64_t> totals;
  for (const Tile& tile : tiles) {
    for (const Tile& part : parts_of(tile)) totals[part.name] += part.bytes;
  }
  std::vector<std::string> names = {""};
  names.insert(names.end(), gpus.begin(), gpus.end());
  Html items;
  for (const std::string& name : names) {
    if (totals[name] == 0) continue;
    items += tag("li", Html::element("i", {{"style", colour(name, gpus)}}, {}) +
                           (name.empty() ? "host code and data" : name) + " " +
                           tag("span", format_size(totals[name])));
  }
  return tag("ul", "legend", items);
}

}  // namespace

Html treemap(const Package& package, const std::vector<std::string>& gpus, const Rules& rules) {
  const std::vector<Tile> tiles = tiles_of(package, rules);
  if (tiles.empty()) return {};
  const std::vector<Box> boxes = squarify(tiles, canvas);
  Html drawn;
  for (size_t i = 0; i < tiles.size(); ++i) drawn += draw_tile(tiles[i], boxes[i], gpus);
  return tag("div", "treemap", drawn) + legend(tiles, gpus);
}

}  // namespace rockpack
