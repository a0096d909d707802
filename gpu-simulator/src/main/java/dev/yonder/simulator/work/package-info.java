/** What the device is asked to do, and in which order: streams, events and graphs. */
@NullMarked
package dev.yonder.simulator.work;

import org.jspecify.annotations.NullMarked;
