package dev.yonder.gateway.lease;

import java.time.Duration;

/** How long a client must make no call to count as idle. Zero means never. */
public record IdleTimeout(Duration duration) {}
