/** Starting services: {@code up}, {@code gateway} and {@code node}. */
@NullMarked
package dev.yonder.cli.cluster;

import org.jspecify.annotations.NullMarked;
