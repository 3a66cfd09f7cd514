#include "core/store/aws_settings.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "base/digest.h"
#include "base/file.h"
#include "core/store/sigv4.h"
#include "core/store/store.h"
#include "tests/kit/recording_reporter.h"

namespace rockpack {
namespace {

TEST(BucketUrl, AmazonTakesTheBucketInTheHostUnlessItHasADot) {
  const AwsSettings amazon{.region = "eu-west-1", .addressing = "auto"};
  EXPECT_EQ(bucket_url(amazon, "wheels"), "https://wheels.s3.eu-west-1.amazonaws.com");
  EXPECT_EQ(bucket_url(amazon, "my.wheels"), "https://s3.eu-west-1.amazonaws.com/my.wheels");
  EXPECT_EQ(bucket_url({.region = "cn-north-1", .addressing = "path"}, "wheels"),
            "https://s3.cn-north-1.amazonaws.com.cn/wheels");
}

TEST(AwsSettings, AProfileGivesTheEndpointAndItsStyle) {
  const TemporaryFolder folder;
  write_file(folder.path() / "config",
             "[profile lab]\nendpoint_url = http://localhost:1/\ns3 =\n  addressing_style = virtual\n"
             "ca_bundle = /lab.pem\n");
  for (const char* variable :
       {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_S3_ADDRESSING_STYLE", "AWS_CA_BUNDLE"})
    unsetenv(variable);
  setenv("AWS_CONFIG_FILE", (folder.path() / "config").c_str(), 1);
  setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", 1);
  setenv("AWS_PROFILE", "lab", 1);
  RecordingReporter reporter;
  const AwsSettings settings = read_aws_settings(reporter);
  EXPECT_EQ(bucket_url(settings, "wheels"), "http://wheels.localhost:1");
  EXPECT_EQ(settings.ca_bundle, "/lab.pem");
}

// The example in Amazon's documentation, with its dummy keys.
TEST(SigV4, MatchesAmazonsExample) {
  HttpRequest request{.url = "https://examplebucket.s3.amazonaws.com/test.txt",
                      .headers = {"Range:  bytes=0-9"}};
  sign_request(request, to_hex(sha256("")),
               {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}, "us-east-1", 1369353600);
  EXPECT_TRUE(
      request.headers.back().ends_with("f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41"));
}

TEST(PartSize, NeverMakesMoreThanTenThousandParts) {
  for (const uint64_t size : {uint64_t{1}, (uint64_t{10'000} << 24) + 1, uint64_t{5} << 40})
    EXPECT_GE(part_size_for(size) * 10'000, size);
}

}  // namespace
}  // namespace rockpack
