// The entry points of the formats that are built in.
#pragma once

struct rockpack_plugin;

extern "C" {
const rockpack_plugin* rockpack_wheel_plugin();
const rockpack_plugin* rockpack_conda_plugin();
const rockpack_plugin* rockpack_archive_plugin();
}
