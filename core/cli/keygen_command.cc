#include <fcntl.h>

#include "base/file.h"
#include "core/cli/console.h"
#include "core/cli/project.h"
#include "core/sign/keys.h"
#include "formats/json.h"

namespace rockpack {
namespace {

ExitCode run_keygen(const Arguments& arguments, Reporter&) {
  const std::string prefix = arguments.text("PREFIX");
  const std::string private_file = prefix + ".key";
  const std::string public_file = prefix + ".pub";
  for (const std::string& file : {private_file, public_file}) {
    if (fs::exists(fs::symlink_status(file)))
      throw Error(Diagnostic{.message = file + " exists, and a key is never overwritten",
                             .help = "choose another prefix"});
  }
  const PrivateKey key =
      PrivateKey::generate(arguments.value("--type") == "ed25519" ? KeyType::ed25519 : KeyType::ecdsa_p256);
  fs::create_directories(fs::absolute(private_file).parent_path());
  constexpr int create_new = O_WRONLY | O_CREAT | O_EXCL;
  File(private_file, create_new, 0600).write_at(0, key.pem(read_passphrase()));
  File(public_file, create_new).write_at(0, key.public_key().pem());
  print_report(
      arguments,
      {{"private_key", private_file},
       {"public_key", public_file},
       {"fingerprint", key.public_key().fingerprint()},
       {"key_id", key.public_key().key_id()}},
      {private_file + " signs (--key); keep it secret", public_file + " checks (--trust); hand it out"});
  return ExitCode::done;
}

}  // namespace

Command keygen_command() {
  return {.summary = "Make a key pair for signing",
          .operands = {{.name = "PREFIX",
                        .help = "The keys are written to PREFIX.key and PREFIX.pub. The private one is "
                                "encrypted if $ROCKPACK_KEY_PASSPHRASE is set"}},
          .flags = {{.names = "--type",
                     .value = "TYPE",
                     .help = "Use this algorithm. The default is ecdsa-p256",
                     .choices = {"ecdsa-p256", "ed25519"}},
                    json_flag},
          .run = run_keygen};
}

}  // namespace rockpack
