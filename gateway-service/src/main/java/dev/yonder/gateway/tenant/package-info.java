/** Tenants, and the tokens by which they are known. */
@NullMarked
package dev.yonder.gateway.tenant;

import org.jspecify.annotations.NullMarked;
