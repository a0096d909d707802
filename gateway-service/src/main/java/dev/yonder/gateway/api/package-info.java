/** The users' gRPC and REST APIs. */
@NullMarked
package dev.yonder.gateway.api;

import org.jspecify.annotations.NullMarked;
