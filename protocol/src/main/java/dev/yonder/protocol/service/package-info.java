/** What the services and their callers must agree on: secrets, bearer tokens and ready files. */
@NullMarked
package dev.yonder.protocol.service;

import org.jspecify.annotations.NullMarked;
