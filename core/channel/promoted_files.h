// Chooses the files that go to another channel with a release, so that it installs there as it does in the
// old one. Besides its siblings, that is each package that it resolves to and that the new channel cannot
// supply, such as the torch that a torchvision pins.
#pragma once

#include "core/channel/promote.h"
#include "core/channel/resolver.h"

namespace rockpack {

struct PromotedFile {
  Statement statement;
  // False for a file that is taken along: one that was published separately, and that the new channel lacks.
  bool is_of_release = true;
};

class PromotedFiles {
 public:
  PromotedFiles(const Promotion& promotion, const ChannelContext& destination);

  // Chooses the files and reads their signed statements. Each comes after those that it needs.
  std::vector<PromotedFile> read();

  struct Outcome {
    std::map<size_t, std::string> obstacles;  // Why each of these could not be installed in the new channel.
    std::set<size_t> unneeded;  // The files that were taken along for a package that is now held back.
  };
  // Checks that the files which the gate released can be installed in the new channel. `judged` has their
  // verdicts in the order of `files`, and the outcome names files by their index in that order.
  Outcome review(const std::vector<Statement>& judged, const std::vector<PromotedFile>& files);

 private:
  const std::vector<Listing>& listings_in(const Store& store, const std::string& name);
  bool is_in_destination(const Listing& file) const { return in_destination_.contains(file.path); }
  // A source for a graph with the destination's files, then the arriving ones, and then the rest of the
  // source channel's.
  GraphSource both_channels(std::vector<Listing> arriving);

  const Promotion& promotion_;
  const ChannelContext& destination_;
  std::map<const Store*, std::vector<std::string>> names_;
  std::map<std::pair<const Store*, std::string>, std::vector<Listing>> listings_;
  std::set<std::string> in_destination_;  // The paths of the destination's files, from the pages read so far.
};

}  // namespace rockpack
