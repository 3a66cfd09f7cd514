schema: 1
channels:
  stored: {url: channel, public_url: "https://example.org/stored", accept_emulated: true}
  next: {url: next, accept_emulated: true}
  failed: {url: failed, public_url: "https://example.org/failed", accept_emulated: true}
  split: {url: split, public_url: "https://example.org/split"}
