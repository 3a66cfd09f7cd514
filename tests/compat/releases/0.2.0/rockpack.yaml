schema: 1
channels:
  stored: {url: channel, accept_emulated: true}
  next: {url: next, accept_emulated: true}
  failed: {url: failed, accept_emulated: true}
