/** What a node and the gateway say to each other. */
@NullMarked
package dev.yonder.node.gateway;

import org.jspecify.annotations.NullMarked;
