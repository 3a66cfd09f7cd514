# The source folders, from the top down. A folder may use only those in the rows below its own.
set(ROCKPACK_LAYERS
  "core/cli"
  "core/report core/channel"
  "core/gate core/sign core/store"
  "core/verify"
  "core/dist"
  "core/plan core/check"
  "core/stage core/plugin"
  "core/config core/environment"
  "core/rocm"
  "core/model"
  "rpath plugins"
  "formats"
  "base")
