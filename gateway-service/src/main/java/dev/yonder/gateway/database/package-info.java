/** The database that holds all of the gateway's state. */
@NullMarked
package dev.yonder.gateway.database;

import org.jspecify.annotations.NullMarked;
