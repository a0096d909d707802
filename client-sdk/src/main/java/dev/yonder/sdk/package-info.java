/** The Java API of a Yonder cluster. Start at {@link dev.yonder.sdk.YonderClient}. */
@NullMarked
package dev.yonder.sdk;

import org.jspecify.annotations.NullMarked;
