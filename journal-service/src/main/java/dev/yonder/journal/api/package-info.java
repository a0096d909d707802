/** The gRPC services, and who may call them. */
@NullMarked
package dev.yonder.journal.api;

import org.jspecify.annotations.NullMarked;
