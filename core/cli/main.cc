// rockpack-main, the program that has every command. bin/rockpack starts it.
#include "core/cli/dispatch.h"

int main(int argc, char** argv) { return rockpack::run_command_line({argv + 1, argv + argc}); }
