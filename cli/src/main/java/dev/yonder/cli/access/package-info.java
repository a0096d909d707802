/** The commands for tenants, tokens and the audit log. */
@NullMarked
package dev.yonder.cli.access;

import org.jspecify.annotations.NullMarked;
