/** The driver's calls, by topic. */
@NullMarked
package dev.yonder.simulator.driver;

import org.jspecify.annotations.NullMarked;
